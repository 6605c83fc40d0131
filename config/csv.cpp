#include "config/csv.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include "config/strings.hpp"
#include "config/units.hpp"

namespace rota::config {

std::vector<std::string> CsvReader::next() {
  while (!rest_.empty()) {
    record_line_ = line_;
    const auto before = rest_;
    std::vector<std::string> cells{take_cell()};
    while (take(separator_)) cells.push_back(take_cell());
    const auto text = before.substr(0, before.size() - rest_.size());
    take('\r');
    take('\n');
    ++line_;
    if (text.find_first_not_of(std::string{' ', '\t', separator_}) != std::string_view::npos)
      return cells;
  }
  return {};
}

bool CsvReader::take(char letter) {
  if (!rest_.starts_with(letter)) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string_view CsvReader::take_plain() {
  const auto text = rest_.substr(0, rest_.find_first_of(ends_));
  rest_.remove_prefix(text.size());
  return text;
}

std::string CsvReader::take_cell() {
  const auto start = rest_.find_first_not_of(' ');
  if (start == std::string_view::npos || rest_[start] != '"')
    return std::string{trimmed(take_plain())};
  rest_.remove_prefix(start + 1);
  std::string cell;
  for (;;) {
    const auto quote = rest_.find('"');
    if (quote == std::string_view::npos) source_.fail(line_, "a quote is never closed");
    cell += rest_.substr(0, quote);
    rest_.remove_prefix(quote + 1);
    if (!take('"')) break;
    cell += '"';
  }
  line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  if (!trimmed(take_plain()).empty()) {
    source_.fail(line_, "text follows a closing quote (inside quotes, write a quote as \"\")");
  }
  return cell;
}

char find_separator(std::string_view text, std::string_view candidates) {
  constexpr std::size_t most_lines = 30;
  std::vector<std::string> lines{{}};
  bool quoted = false;
  for (const char letter : text) {
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter != '\n' && letter != '\r') {
      lines.back() += letter;
    } else if (lines.size() == most_lines) {
      break;
    } else if (!lines.back().empty()) {
      lines.emplace_back();
    }
  }
  // A candidate's score is the number of lines that agree on its count, and then that count.
  return std::ranges::max(candidates, {}, [&](char letter) {
    std::map<std::ptrdiff_t, int> lines_by_count;
    std::pair<int, std::ptrdiff_t> best{};
    for (const auto& line : lines) {
      if (const auto count = std::ranges::count(line, letter); count > 0)
        best = std::max(best, {++lines_by_count[count], count});
    }
    return best;
  });
}

std::string quoted_cell(std::string_view text) {
  std::ostringstream cell;
  cell << std::quoted(text, '"', '"');
  return cell.str();
}

std::string spreadsheet_cell(std::string_view text) {
  const auto shown = trimmed(text);
  const bool may_be_formula =
      text.starts_with('\t') || text.starts_with('\r') || shown.find_first_of("=+-@") == 0;
  if (may_be_formula && !decimal_number(text)) return quoted_cell("'" + std::string{text});
  // A spreadsheet may split a line at a semicolon or a tab too, and a formula could follow that.
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? std::string{text}
                                                                    : quoted_cell(text);
}

}  // namespace rota::config
