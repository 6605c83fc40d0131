#include "config/sweep_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/placeholders.hpp"
#include "core/model/text.hpp"

namespace rota {
namespace {

namespace fs = std::filesystem;

/// The script of `sh -c SCRIPT`, or null.
const std::string* shell_script(const std::vector<std::string>& command) {
  static const std::set<fs::path> shells{"sh", "bash", "dash", "zsh", "ksh"};
  if (!shells.contains(fs::path{command[0]}.filename())) return nullptr;
  for (std::size_t nth = 1; nth + 1 < command.size(); ++nth) {
    const auto& word = command[nth];
    if (word.starts_with('-') && !word.starts_with("--") && word.find('c') != std::string::npos) {
      return &command[nth + 1];
    }
  }
  return nullptr;
}

bool stands_below_the_header(const Table* table, std::string_view name) {
  constexpr std::size_t rows = 3;
  if (table == nullptr || table->columns.empty() || name.starts_with("col:")) return false;
  const auto past = table->cells.begin() + static_cast<std::ptrdiff_t>(std::min(
                                               table->cells.size(), rows * table->width()));
  return std::any_of(table->cells.begin(), past,
                     [&](const auto& cell) { return lower_case(cell) == lower_case(name); });
}

void check_placeholders(const JobTemplate& job, const std::vector<std::string>& command,
                        Warnings& warnings) {
  const auto row = job.table ? std::optional{job.table->row(0)} : std::nullopt;
  const TaskValues values{{JobId{}, 0}, row ? &*row : nullptr};
  auto names = row ? row->columns : std::vector<std::string>{};
  names.emplace_back("index");
  // A program given by its path may be the user's own, and read the variables.
  bool uses_items = !row || command[0].find('/') != std::string::npos;
  const auto check = [&](const std::string& text, bool is_script) {
    uses_items = uses_items || text.find("ROTA_") != std::string::npos;
    for (const auto name : braced_names(text)) {
      for (const auto& title : job.titles) {
        if (values.look_up(name) || lower_case(title.text) != lower_case(name)) continue;
        throw InputError(
            fmt::format("{}: {} looks like a title, since the lines below it have {} fields: if it "
                        "is the header, put those lines in quotes",
                        title.place, in_quotes(title.text), job.table->width()));
      }
      if (values.look_up(name)) {
        uses_items = true;
        if (!is_script) continue;
        warnings.insert(fmt::format(
            "{{{}}} is pasted into a shell script, where an item's quotes or $(...) would run: "
            "use \"$ROTA_ITEM\", \"$ROTA_INDEX\" or \"$ROTA_COL_name\" instead",
            printable(name)));
      } else if (stands_below_the_header(job.table.get(), name)) {
        throw InputError(
            fmt::format("{{{0}}} is no column of the table, but stands in one of its first rows: "
                        "remove the lines above "
                        "the header, or write {{{{{0}}}}} for the text itself",
                        printable(name)));
      } else if (name.starts_with("col:")) {
        names.pop_back();
        throw InputError(unknown_name("column", name.substr(4), names));
      } else if (const auto near = closest(trimmed(name), names);
                 near && trimmed(name).find_first_of(" $;(\"") == std::string_view::npos) {
        warnings.insert(
            fmt::format("{{{0}}} is no placeholder and stays as it is: did you mean {{{1}}}?",
                        printable(name), printable(*near)));
      }
    }
  };
  const auto* script = shell_script(command);
  for (const auto& word : command) check(word, &word == script);
  for (const auto& variable : job.options->env) check(variable, false);
  for (const auto& path : {job.options->cwd, job.options->output, job.options->error})
    check(path, false);
  if (const auto& staging = job.options->staging) {
    for (const auto* files : {&staging->inputs, &staging->outputs}) {
      for (const auto& [path, name] : *files) {
        check(path, false);
        check(name, false);
      }
    }
  }
  if (!uses_items)
    warnings.insert("the command has no {}, so its tasks get their items only as $ROTA_ITEM");
}

void check_table(const Table& table, const std::vector<Title>& titles, Warnings& warnings) {
  for (const auto& title : titles) {
    if (!title.text.starts_with("sep="))
      warnings.insert(title.place + ": passed over " + in_quotes(title.text) +
                      " as a title above the header");
  }
  if (table.columns.empty()) return;
  if (lower_case(table.cells[table.cells.size() - table.width()]) == "total")
    warnings.insert("the table's last row looks like a total, and gets a task like any other");
  std::map<std::string, const std::string*> by_variable;
  for (const auto& column : table.columns) {
    const auto [entry, is_new] = by_variable.try_emplace(column_variable(column), &column);
    if (is_new || column.empty()) continue;
    warnings.insert(
        fmt::format("the columns {} and {} would both set ${}: rename one, or use placeholders",
                    in_quotes(*entry->second), in_quotes(column), printable(entry->first)));
  }
}

}  // namespace

void check_sweep(const JobTemplate& job, const std::vector<std::string>& command,
                 Warnings& warnings) {
  if (job.table) check_table(*job.table, job.titles, warnings);
  check_placeholders(job, command, warnings);
}

}  // namespace rota
