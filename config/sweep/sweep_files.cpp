#include "config/sweep/sweep_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/csv.hpp"
#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using Cells = std::vector<std::string>;

/// Says whether only the record's first cell has text. Excel's line `sep=;` counts as a title too.
bool looks_like_a_title(const Cells& cells) {
  return !cells.empty() && !cells[0].empty() &&
         std::all_of(cells.begin() + 1, cells.end(), [](const auto& cell) { return cell.empty(); });
}

/// Counts the titles above the header. A table of one column has none, because there a title looks
/// like any other line.
std::size_t count_titles(CsvReader reader) {
  constexpr std::size_t most_titles = 20;
  std::size_t titles = 0;
  auto cells = reader.next();
  while (looks_like_a_title(cells) && titles < most_titles) {
    ++titles;
    cells = reader.next();
  }
  const bool is_header =
      cells.size() > 1 && !looks_like_a_title(cells) && reader.next().size() == cells.size();
  return is_header ? titles : 0;
}

const char* name_of_separator(char separator) {
  if (separator == ',') return "comma";
  return separator == ';' ? "semicolon" : "tab";
}

}  // namespace

Table read_lines(Source source, bool nul_separated) {
  if (!nul_separated) source.as_text("add -0 if NULs separate the items");
  const char ending = nul_separated ? '\0' : source.line_ending();
  Table table;
  table.cells.reserve_bytes(source.bytes().size() + 1);
  for (auto rest = source.bytes(); !rest.empty();) {
    auto item = rest.substr(0, rest.find(ending));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    if (!nul_separated && item.ends_with('\r')) item.remove_suffix(1);
    if (nul_separated || !item.empty()) table.cells.push_back(item);
  }
  return table;
}

Table read_rows(Source source, std::vector<Title>* titles) {
  const char separator = find_separator(source.as_text().bytes(), ",;\t");
  CsvReader reader{source, separator};
  for (auto count = count_titles(reader); count > 0; --count) {
    auto text = reader.next().at(0);
    if (titles != nullptr)
      titles->push_back({.text = std::move(text), .place = source.place(reader.line())});
  }
  Table table{.columns = reader.next()};
  table.cells.reserve_bytes(source.bytes().size() + 1);
  const auto header_line = reader.line();
  std::set<std::string> seen;
  for (const auto& column : table.columns) {
    if (!column.empty() && !seen.insert(column).second) {
      source.fail(reader.line(), fmt::format("two columns are named {}", in_quotes(column)));
    }
  }
  for (auto cells = reader.next(); !cells.empty(); cells = reader.next()) {
    if (table.cells.empty() && cells.size() > table.columns.size() &&
        CsvReader{reader}.next().size() == cells.size()) {
      source.fail(
          header_line,
          fmt::format(
              "{}, but the lines below have {} (if this is a title, remove it or put it in quotes)",
              counted(std::ssize(table.columns), "field"), cells.size()));
    }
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
    for (const auto& cell : cells) table.cells.push_back(cell);
  }
  return table;
}

}  // namespace rota::config
