#include "config/workloads/gzip.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <memory>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {

Source gunzipped(Source source) {
  constexpr std::string_view magic = "\x1f\x8b";
  constexpr int gzip_format = MAX_WBITS + 16;
  const auto packed = source.bytes();
  if (!packed.starts_with(magic)) return source;

  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, gzip_format) != Z_OK) throw Error("cannot initialise zlib");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer{&stream, inflateEnd};
  std::string text;
  // The guess is generous, because pages that are never touched cost nothing.
  text.reserve(std::min(Source::max_bytes, 16 * packed.size()));
  std::string piece(std::size_t{1} << 18U, '\0');
  for (;;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    text.append(piece, 0, piece.size() - stream.avail_out);
    if (text.size() > Source::max_bytes) {
      throw InputError(fmt::format("{} unpacks to over {}: split it", source.name(),
                                   size_text(Source::max_bytes)));
    }
    const auto rest = packed.substr(packed.size() - stream.avail_in);
    if (status == Z_STREAM_END && rest.find_first_not_of('\0') == std::string_view::npos) break;
    if (status == Z_STREAM_END) {
      inflateReset(&stream);  // Several gzipped files, one after another, count as one.
    } else if (status != Z_OK) {
      throw InputError(fmt::format("{} is a damaged gzip file: {}", source.name(),
                                   stream.msg != nullptr ? stream.msg : "it is cut short"));
    }
  }
  return {source.name(), std::move(text)};
}

}  // namespace rota::config
