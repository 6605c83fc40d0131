#include "client/log_text.hpp"

#include <algorithm>

#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::client {
namespace {

std::string plain_line(std::string_view line) {
  constexpr std::size_t tab_width = 8;
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  line.remove_prefix(line.rfind('\r') + 1);
  std::string plain;
  while (!line.empty()) {
    std::size_t used = 1;
    if (line.starts_with("\x1b[")) {
      // Such a sequence has digits and punctuation, and ends with a letter.
      used = std::min(line.find_first_not_of("0123456789;:?<=> ", 2), line.size() - 1) + 1;
    } else if (line[0] == '\t') {
      plain.append(tab_width - plain.size() % tab_width, ' ');
    } else {
      plain += line[0];
    }
    line.remove_prefix(used);
  }
  return printable(plain);
}

}  // namespace

std::string_view last_lines(std::string_view text, std::size_t count) {
  if (count == 0) return {};
  auto before = text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
  for (; count > 0; --count) {
    const auto line_end = before.rfind('\n');
    if (line_end == std::string_view::npos) return text;
    before = before.substr(0, line_end);
  }
  return text.substr(before.size() + 1);
}

std::vector<std::string> plain_lines(std::string_view text) {
  std::vector<std::string> lines;
  if (text.empty()) return lines;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const auto line : config::split(text, '\n')) lines.push_back(plain_line(line));
  return lines;
}

}  // namespace rota::client
