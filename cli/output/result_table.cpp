#include "cli/output/result_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "cli/output/describe.hpp"
#include "cli/output/result_file.hpp"
#include "cli/output/terminal.hpp"
#include "client/task_rows.hpp"
#include "config/csv.hpp"
#include "config/spelling.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/clocks.hpp"

namespace rota::cli {
namespace {

using ResultFields = std::vector<std::pair<std::string, std::string>>;

/// A field of an inner object gets a name such as `test.loss`.
void flatten_result(const Json& object, const std::string& prefix, ResultFields& fields) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_object() && !value.empty()) {
      flatten_result(value, prefix + key + ".", fields);
    } else if (value.is_string()) {
      fields.emplace_back(prefix + key, value.get<std::string>());
    } else {
      fields.emplace_back(prefix + key, value.is_null() ? "" : value.dump());
    }
  }
}

/// Returns how long the task's program has run, without the time for moving its files. A task that
/// is resumed goes on with its work, so all its attempts count.
std::optional<double> seconds_of_work(const TaskRow& task) {
  const auto span = client::run_span_of(task, os::wall_now());
  if (!span) return std::nullopt;
  const auto* ending = client::final_result(task);
  auto length = ending != nullptr && ending->ran > Duration{} ? ending->ran : span->length();
  for (const auto& earlier : std::span{task.attempts}.first(task.attempts.size() - 1)) {
    if (task.options->resumes > 0 && earlier.result) length += earlier.result->ran;
  }
  return in_seconds(length);
}

Json result_as_json(const TaskRow& task, const TaskResult& result) {
  const auto* ending = client::final_result(task);
  const auto span = client::run_span_of(task, os::wall_now());
  return {{"id", task.id.text()},
          {"index", or_null(task.id.index)},
          {"item", task.row ? Json(task.row->item(0)) : Json()},
          {"columns", columns_of(task)},
          {"state", name_of(task.state)},
          {"reason", text_or_null(name_of(task.reason))},
          {"exit_code",
           ending != nullptr && ending->has_exit_code() ? Json(ending->exit_code) : Json()},
          {"attempts", task.attempts.size()},
          {"start", span ? seconds(span->start) : Json()},
          {"end", seconds(task.end)},
          {"seconds", or_null(seconds_of_work(task))},
          {"result", result.object},
          {"result_error", text_or_null(result.problem)}};
}

}  // namespace

std::string_view ResultTable::Row::cell(std::size_t column) const {
  const auto found = std::ranges::find(cells, column, [](const auto& one) { return one.first; });
  return found != cells.end() ? found->second : std::string_view{};
}

void ResultTable::set(Part part, const std::string& name, std::string text) {
  const auto [entry, is_new] = places_.try_emplace({part, name}, columns_.size());
  if (is_new) columns_.push_back(entry->first);
  if (!text.empty()) rows_.back().cells.emplace_back(entry->second, std::move(text));
}

void ResultTable::set_state(const TaskRow& task) {
  const auto span = client::run_span_of(task, os::wall_now());
  set(Part::state, "state", std::string{name_of(task.state)});
  if (format_ != Format::text) {
    const auto* ending = client::final_result(task);
    set(Part::state, "exit_code",
        ending != nullptr && ending->has_exit_code() ? std::to_string(ending->exit_code) : "");
    set(Part::state, "start", span ? local_time(span->start, "%F %T") : "");
    set(Part::state, "end", task.end ? local_time(*task.end, "%F %T") : "");
  }
  const auto length = seconds_of_work(task);
  set(Part::state, "seconds", length ? fmt::format("{:.3f}", *length) : "");
}

void ResultTable::add(const TaskRow& task) {
  const auto result = read_result(task);
  has_any_file_ = has_any_file_ || !result.object.is_null() || !result.problem.empty();
  if (format_ == Format::json && !order_) {
    print_line(result_as_json(task, result));
    return;
  }
  auto& row = rows_.emplace_back();
  if (format_ == Format::json) row.json = json_line(result_as_json(task, result));
  set(Part::id, "id", task.id.text());
  if (task.row && task.row->columns.empty()) set(Part::parameter, "item", task.row->item(0));
  if (!task.row && task.id.index) set(Part::parameter, "index", std::to_string(*task.id.index));
  if (!task.id.index) set(Part::parameter, "name", task.name);
  const auto parameters = columns_of(task);
  for (const auto& [name, value] : parameters.items())
    set(Part::parameter, name, value.get<std::string>());
  set_state(task);
  ResultFields fields;
  if (!result.object.is_null()) flatten_result(result.object, "", fields);
  std::set<std::string> names;
  for (auto& [name, text] : fields) {
    while (!names.insert(name).second) name.insert(0, "result.");
    set(Part::field, name, std::move(text));
  }
  if (!result.problem.empty()) set(Part::problem, "result_error", result.problem);
}

std::vector<std::string> ResultTable::titles() const {
  std::vector<std::string> all(columns_.size());
  std::set<std::string> taken;
  for (const auto part : {Part::id, Part::state, Part::problem, Part::parameter, Part::field}) {
    for (std::size_t place = 0; place < columns_.size(); ++place) {
      if (columns_[place].part != part) continue;
      auto& title = all[place] = columns_[place].name;
      while (!taken.insert(title).second)
        title.insert(0, part == Part::field ? "result." : "param.");
    }
  }
  return all;
}

std::vector<std::size_t> ResultTable::shown_columns() const {
  std::vector<std::size_t> places(columns_.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [this](std::size_t place) { return columns_[place].part; });
  return places;
}

/// Numbers come first, then other texts, and last the rows that lack the column.
void ResultTable::sort_rows(const std::string& order) {
  const auto all = titles();
  const bool descends = order.starts_with('-') && std::ranges::count(all, order) == 0;
  const auto title = order.substr(descends ? 1 : 0);
  const auto column = static_cast<std::size_t>(std::ranges::find(all, title) - all.begin());
  if (column == all.size()) throw InputError(config::unknown_name("column", title, all));
  const auto key_of = [&](const Row& row) {
    const auto text = row.cell(column);
    const auto number = config::decimal_number(text);
    return std::pair{std::pair{text.empty(), !number},
                     std::pair{number.value_or(0), number ? "" : text}};
  };
  std::ranges::stable_sort(rows_, [&](const Row& one, const Row& other) {
    const auto left = key_of(one);
    const auto right = key_of(other);
    if (left.first != right.first) return left.first < right.first;
    return descends ? right.second < left.second : left.second < right.second;
  });
}

void ResultTable::print_csv() const {
  const auto shown = shown_columns();
  const auto print_record = [&](const std::vector<std::string>& texts) {
    std::vector<std::string> cells;
    cells.reserve(shown.size());
    for (const auto place : shown) cells.push_back(config::spreadsheet_cell(texts[place]));
    print(config::join(cells, ",") + "\n");
  };
  print_record(titles());
  for (const auto& row : rows_) {
    std::vector<std::string> texts(columns_.size());
    for (const auto& [place, text] : row.cells) texts[place] = text;
    print_record(texts);
  }
}

void ResultTable::print_text() const {
  constexpr std::size_t longest_cell = 60;
  const auto shown = shown_columns();
  const auto all = titles();
  std::vector<std::string> header;
  header.reserve(shown.size());
  for (const auto place : shown) header.push_back(all[place]);
  TextTable table{header};
  for (const auto& row : rows_) {
    std::vector<TextTable::Cell> cells;
    for (const auto place : shown) {
      const std::string text{row.cell(place)};
      const bool is_whole = columns_[place].part == Part::problem;
      cells.emplace_back(text.empty() ? "-"
                                      : shortened(text, is_whole ? text.size() : longest_cell));
    }
    table.add(std::move(cells));
  }
  table.print();
}

void ResultTable::finish() {
  if (rows_.empty()) return;
  if (order_) sort_rows(*order_);
  if (format_ == Format::csv) print_csv();
  if (format_ == Format::text) print_text();
  if (format_ != Format::json) return;
  for (const auto& row : rows_) print(row.json);
}

}  // namespace rota::cli
