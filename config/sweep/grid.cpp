#include "config/sweep/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "config/csv.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/placeholders.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using GridValues = std::vector<std::string>;

void check_parameter_name(const std::string& name, const std::vector<std::string>& taken) {
  const auto what = "--param " + in_quotes(name);
  if (name.find_first_of("{}") != std::string::npos || name.starts_with("col:") ||
      TaskValues{}.look_up(name))
    throw InputError(what + " could not be told from other placeholders: choose another name");
  if (std::ranges::count(taken, name) > 0) {
    throw InputError(
        fmt::format("{} names a column twice: list all its values at once, as {}=a,b,c", what,
                    printable(name)));
  }
}

/// The values are one line of CSV, so one that has a comma goes in double quotes.
GridValues parse_grid_values(const std::string& name, const std::string& text) {
  const auto what = "--param " + printable(name);
  const Source source{what, text};
  CsvReader reader{source, ','};
  auto values = reader.next();
  if (values.empty()) throw InputError(fmt::format("{0} has no values: write {0}=a,b,c", what));
  if (!reader.next().empty())
    throw InputError(what + " has several lines: separate the values by commas");
  if (std::ranges::count(values, "") > 0 && text.find("\"\"") == std::string::npos)
    throw InputError(what + " has an empty value: remove the comma, or write \"\" if it is meant");
  return values;
}

/// Without a table, the combinations come once.
std::size_t count_rows(const Table* rows) {
  return rows != nullptr ? rows->cells.size() / rows->width() : 1;
}

void check_grid_size(const std::vector<GridValues>& axes, const Table* rows) {
  auto count = static_cast<double>(count_rows(rows));
  double bytes = rows != nullptr ? static_cast<double>(rows->cells.bytes()) : 0;
  for (const auto& values : axes) {
    const auto size = static_cast<double>(values.size());
    bytes = bytes * size + count * static_cast<double>(join(values, ",").size() + 1);
    count *= size;
  }
  if (count > max_tasks_per_job || bytes > Source::max_bytes) {
    throw InputError(
        fmt::format("--param gives {:.0f} combinations, which is too many: a sweep has at most {} "
                    "items, and {} "
                    "of them",
                    count, max_tasks_per_job, size_text(Source::max_bytes)));
  }
}

/// Adds a row for each way to complete `cells` with one value of each of the axes.
void add_combinations(std::span<const GridValues> axes, GridValues& cells, Table& grid) {
  if (axes.empty()) {
    for (const auto& cell : cells) grid.cells.push_back(cell);
    return;
  }
  for (const auto& value : axes.front()) {
    cells.push_back(value);
    add_combinations(axes.subspan(1), cells, grid);
    cells.pop_back();
  }
}

}  // namespace

Table make_grid(const std::vector<std::string>& parameters, const Table* rows) {
  constexpr std::size_t most_parameters = 1000;
  if (parameters.size() > most_parameters)
    throw InputError(fmt::format("a sweep has at most {} of --param", most_parameters));
  Table grid;
  if (rows != nullptr) grid.columns = rows->columns;
  std::vector<GridValues> axes;
  for (const auto& parameter : parameters) {
    const auto [typed, values] = parse_pair("--param", parameter);
    const std::string name{trimmed(typed)};
    check_parameter_name(name, grid.columns);
    grid.columns.push_back(name);
    axes.push_back(parse_grid_values(name, values));
  }
  check_grid_size(axes, rows);
  for (std::size_t row = 0; row < count_rows(rows); ++row) {
    auto cells =
        rows != nullptr ? rows->cells.texts(row * rows->width(), rows->width()) : GridValues{};
    add_combinations(axes, cells, grid);
  }
  return grid;
}

}  // namespace rota::config
