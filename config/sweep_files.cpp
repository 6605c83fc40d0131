#include "config/sweep_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/spelling.hpp"
#include "core/model/text.hpp"

namespace rota {
namespace {

/// Reads records as RFC 4180 describes them, with any line ending.
class CsvReader {
 public:
  CsvReader(const Source& source, char separator)
      : source_(source),
        rest_(source.bytes()),
        separator_(separator),
        ends_{separator, '\r', '\n'} {}

  /// The next record that is not blank; empty at the end.
  std::vector<std::string> next() {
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
  std::size_t line() const { return record_line_; }

 private:
  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_plain() {
    const auto text = rest_.substr(0, rest_.find_first_of(ends_));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string take_cell() {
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

  const Source& source_;
  std::string_view rest_;
  char separator_;
  std::string ends_;
  std::size_t line_ = 1;
  std::size_t record_line_ = 1;
};

/// The one that stands most often in the header, outside quotes.
char find_separator(std::string_view text) {
  std::string unquoted;
  bool quoted = false;
  for (const char letter : trimmed(text)) {
    if (letter == '"') quoted = !quoted;
    if (!quoted && (letter == '\n' || letter == '\r')) break;
    if (!quoted) unquoted += letter;
  }
  return std::ranges::max({',', ';', '\t'}, {},
                          [&](char letter) { return std::ranges::count(unquoted, letter); });
}

const char* name_of_separator(char separator) {
  if (separator == ',') return "comma";
  return separator == ';' ? "semicolon" : "tab";
}

}  // namespace

Table read_lines(Source source, bool nul_separated) {
  if (!nul_separated) source.as_text("add -0 if NULs separate the items");
  auto items = split(source.bytes(), nul_separated ? '\0' : '\n');
  if (items.back().empty()) items.pop_back();
  Table table;
  for (auto item : items) {
    if (!nul_separated && item.ends_with('\r')) item.remove_suffix(1);
    if (nul_separated || !item.empty()) table.cells.emplace_back(item);
  }
  return table;
}

Table read_rows(Source source) {
  const char separator = find_separator(source.as_text().bytes());
  CsvReader reader{source, separator};
  Table table{reader.next(), {}};
  std::set<std::string> seen;
  for (const auto& column : table.columns) {
    if (!column.empty() && !seen.insert(column).second) {
      source.fail(reader.line(), fmt::format("two columns are named {}", in_quotes(column)));
    }
  }
  for (auto cells = reader.next(); !cells.empty(); cells = reader.next()) {
    if (cells.size() != table.columns.size()) {
      source.fail(
          reader.line(),
          fmt::format(
              cells.size() < table.columns.size()
                  ? fmt::runtime("{}, but the header has {} (is a {} missing?)")
                  : fmt::runtime("{}, but the header has {} (a value with a {} needs quotes)"),
              counted(std::ssize(cells), "field"), table.columns.size(),
              name_of_separator(separator)));
    }
    std::ranges::move(cells, std::back_inserter(table.cells));
  }
  return table;
}

}  // namespace rota
