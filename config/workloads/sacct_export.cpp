#include "config/workloads/sacct_export.hpp"

#include <algorithm>
#include <utility>

#include "config/csv.hpp"
#include "config/strings.hpp"
#include "config/workloads/sacct_records.hpp"
#include "core/model/text.hpp"

namespace rota::config {

std::optional<std::string_view> find_sacct_header(const Source& source) {
  constexpr int most_lines_above = 20;
  Lines lines{source};
  for (int above = 0; above <= most_lines_above; ++above) {
    const auto line = lines.next().value_or("");
    const auto lower = lower_case(line);
    if (lower.find("jobid") == std::string::npos || lower.find("submit") == std::string::npos ||
        line.starts_with('#'))
      continue;
    if (line.find_first_of("|,;\t") != std::string_view::npos ||
        SacctRecords::is_rule(Lines{lines}.next().value_or("")))
      return line;
  }
  return std::nullopt;
}

Source as_exported(const Source& source) {
  const auto header = find_sacct_header(source);
  if (!header) return source;
  const auto offset = static_cast<std::size_t>(header->data() - source.bytes().data());
  std::string text(
      static_cast<std::size_t>(std::ranges::count(source.bytes().substr(0, offset), '\n')), '\n');
  const bool has_widths = header->find_first_of("|,;\t") == std::string_view::npos;
  if (has_widths) {
    // Columns of fixed width count from the start of the line, so the header keeps its leading
    // spaces.
    const auto start = source.bytes().substr(0, offset).find_last_not_of(' ') + 1;
    return {source.name(), text.append(source.bytes().substr(start))};
  }
  const char separator = find_separator(*header, "|,;\t");
  // Slurm itself quotes nothing, so in its own output a quote in a job's name is an ordinary
  // character.
  if (separator == '|' && !header->starts_with('"'))
    return {source.name(), text.append(source.bytes().substr(offset))};
  const Source rest{source.name(), text + std::string{source.bytes().substr(offset)}};
  text.clear();
  CsvReader reader{rest, separator};
  std::size_t line = 1;
  for (auto cells = reader.next(); !cells.empty(); cells = reader.next()) {
    for (auto& cell : cells)
      std::ranges::replace_if(
          cell, [](char letter) { return letter == '|' || letter == '\n' || letter == '\r'; }, ' ');
    text.append(reader.line() - line, '\n').append(join(cells, "|"));
    line = reader.line();
  }
  return {source.name(), std::move(text)};
}

}  // namespace rota::config
