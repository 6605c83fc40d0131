#include "os/encoding.hpp"

#include <iconv.h>

#include <memory>

#include "core/model/errors.hpp"

namespace rota::os {
namespace {

std::string from_utf16(std::string& bytes, const std::string& name) {
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  auto from_left = bytes.size();
  auto to_left = text.size();
  const std::unique_ptr<void, int (*)(iconv_t)> converter{iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close};
  if (iconv(converter.get(), &from, &from_left, &to, &to_left) == static_cast<std::size_t>(-1)) {
    throw InputError(name + " begins like UTF-16 but is not: save it as UTF-8");
  }
  text.resize(text.size() - to_left);
  return text;
}

}  // namespace

std::string as_utf8(std::string bytes, const std::string& name) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    bytes = from_utf16(bytes, name);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace rota::os
