#include "config/sweep/sweep_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/placeholders.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

namespace fs = std::filesystem;

/// Returns the script of a command such as `sh -c SCRIPT`, or null for any other command.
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

/// Says whether the name is a cell in one of the table's first rows, which suggests that the real
/// header is there.
bool stands_below_the_header(const Table* table, std::string_view name) {
  constexpr std::size_t rows = 3;
  if (table == nullptr || table->columns.empty() || name.starts_with("col:")) return false;
  return std::ranges::any_of(
      table->cells.texts(0, std::min(table->cells.size(), rows * table->width())),
      [&](const auto& cell) { return lower_case(cell) == lower_case(name); });
}

/// Says whether `{name}` was more likely meant as a placeholder than as part of a program in
/// another language. `name` must be a view into `text`.
bool looks_like_a_placeholder(std::string_view text, std::string_view name) {
  const auto brace = static_cast<std::size_t>(name.data() - text.data()) - 1;
  const char before = brace == 0 ? ' ' : text[brace - 1];
  if (before == '$' || before == '%' || before == '@' || before == '\\') return false;
  // GNU Parallel has these two placeholders, as well as {1} and {2.}.
  if (name == "#" || name == "%") return true;
  name = trimmed(name);
  if (name.empty() || name.find("..") != std::string_view::npos) return false;
  if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
    // After any other character, a number in braces is a count in a regular expression.
    return name.find_first_not_of("0123456789./") == std::string_view::npos &&
           std::string_view{" =/_"}.find(before) != std::string_view::npos;
  }
  static const std::set<std::string_view> awk_words{"print", "printf", "next", "exit", "getline"};
  return !awk_words.contains(name.substr(0, name.find(' '))) && name[0] != '.' &&
         !name.ends_with("--") && std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter >= 0x80 ||
                  std::string_view{"_-.: "}.find(static_cast<char>(letter)) !=
                      std::string_view::npos;
         });
}

/// Lists the placeholders that a sweep over the table has, for a message.
std::string placeholders_text(const Table* table) {
  constexpr std::size_t most_columns = 30;
  std::string text;
  for (std::size_t nth = 0; table != nullptr && nth < std::min(table->columns.size(), most_columns);
       ++nth) {
    if (!table->columns[nth].empty()) text += "{" + printable(table->columns[nth]) + "}, ";
  }
  return text + (table == nullptr ? "{index} and {}" : "{index}, {}, {.}, {/}, {/.} and {//}");
}

/// Calls `visit` with each text of the job's options in which placeholders are replaced.
template <class Visitor>
void for_each_expanded_option(const JobOptions& options, Visitor visit) {
  for (const auto& variable : options.process.env) visit(variable);
  for (const auto* path : {&options.process.cwd, &options.process.output, &options.process.error})
    visit(*path);
  if (!options.staging) return;
  for (const auto* files : {&options.staging->inputs, &options.staging->outputs}) {
    for (const auto& [path, name] : *files) {
      visit(path);
      visit(name);
    }
  }
}

/// Says whether the command runs a program that has placeholders, or `:::`, of its own.
bool has_own_placeholders(const std::vector<std::string>& command) {
  static const std::set<std::string_view> programs{"find", "fd", "xargs", "parallel", "rota"};
  return std::ranges::any_of(command, [](const std::string& text) {
    return std::ranges::any_of(split(text, ' '), [](std::string_view word) {
      return programs.contains(word.substr(word.find_last_of("/|;&(") + 1));
    });
  });
}

/// Warns of placeholders in a job that is not a sweep.
void check_for_a_missing_sweep(const JobTemplate& job, const std::vector<std::string>& command,
                               Warnings& warnings) {
  const auto check = [&](const std::string& text) {
    if (text.find('{') == std::string::npos) return;
    for (const auto name : braced_names(text)) {
      // In a script, {} may mean anything, and ${index} is a variable of the shell.
      if (!TaskValues{}.look_up(name) || (name.empty() && &text == shell_script(command)) ||
          (name == "index" && !looks_like_a_placeholder(text, name)) ||
          has_own_placeholders(command))
        continue;
      warnings.insert(
          fmt::format("{{{}}} stays as it is, because the job is no sweep: add --array, "
                      "--each-line or --each-row",
                      name));
    }
  };
  for (const auto& word : command) check(word);
  for_each_expanded_option(*job.options, check);
}

void check_for_parallels_syntax(const std::vector<std::string>& command, Warnings& warnings) {
  for (const auto& word : command) {
    if (!word.starts_with(":::") || word.find_first_not_of(":+") != std::string::npos ||
        has_own_placeholders(command))
      continue;
    warnings.insert(word +
                    " is GNU Parallel's, and is passed on as an argument: give the items with "
                    "--each-line FILE, or on stdin with --each-line -");
  }
}

/// Says whether a shell takes each of the table's cells for plain text.
bool has_only_plain_cells(const Table& table) {
  bool is_plain = true;
  table.cells.for_each(0, table.cells.size(), [&](std::string_view cell) {
    is_plain = is_plain && std::ranges::all_of(cell, [](unsigned char letter) {
                 return std::isalnum(letter) != 0 ||
                        std::string_view{"_-+.,:/=@%"}.find(static_cast<char>(letter)) !=
                            std::string_view::npos;
               });
  });
  return is_plain;
}

/// Warns of a sweep's placeholders that are unknown or unsafe, and throws for those that show a
/// misread table.
void check_placeholders(const JobTemplate& job, const std::vector<std::string>& command,
                        Warnings& warnings) {
  const auto row = job.table ? std::optional{job.table->row(0)} : std::nullopt;
  const TaskValues values{.id = {.index = 0}, .row = row ? &*row : nullptr};
  auto names = row ? row->columns : std::vector<std::string>{};
  names.emplace_back("index");
  // A program that is given by its path may be the user's own, and may read the variables.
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
        if (name == "index" && std::ranges::count(names, "index", lower_case) > 1)
          warnings.insert(
              "{index} is the number of the row: for the column of that name, write {col:index}");
        if (!is_script) continue;
        warnings.insert(fmt::format(
            "{{{}}} is pasted into a shell script, where an item's quotes or $(...) would run: "
            "use \"$ROTA_ITEM\", \"$ROTA_INDEX\" or \"$ROTA_COL_name\" instead",
            printable(name)));
      } else if (!job.is_typed_grid && stands_below_the_header(job.table.get(), name)) {
        throw InputError(
            fmt::format("{{{0}}} is no column of the table, but stands in one of its first rows: "
                        "remove the lines above the header, or write {{{{{0}}}}} for the text "
                        "itself",
                        printable(name)));
      } else if (name.starts_with("col:")) {
        names.pop_back();
        throw InputError(unknown_name("column", name.substr(4), names));
      } else if (looks_like_a_placeholder(text, name)) {
        const auto near = closest(trimmed(name), names);
        warnings.insert(
            fmt::format("{{{}}} is no placeholder and stays as it is: {}(the placeholders are {})",
                        printable(name),
                        near ? "did you mean {" + printable(*near) + "}? " : "it matches nothing ",
                        placeholders_text(job.table.get())));
      }
    }
  };
  const auto* script =
      job.is_typed_grid && has_only_plain_cells(*job.table) ? nullptr : shell_script(command);
  for (const auto& word : command) check(word, &word == script);
  for_each_expanded_option(*job.options, [&](const std::string& text) { check(text, false); });
  if (uses_items) return;
  if (job.is_typed_grid) {
    warnings.insert(fmt::format("the command has no {{{}}}, so its tasks get that only as ${}",
                                printable(names[0]), printable(column_variable(names[0]))));
  } else {
    warnings.insert("the command has no {}, so its tasks get their items only as $ROTA_ITEM");
  }
}

/// Warns of lines of the table that a spreadsheet's user may not have meant as data or as a header.
void check_table(const Table& table, const std::vector<Title>& titles, Warnings& warnings) {
  for (const auto& title : titles) {
    if (!title.text.starts_with("sep="))
      warnings.insert(title.place + ": passed over " + in_quotes(title.text) +
                      " as a title above the header");
  }
  if (table.columns.empty()) return;
  if (lower_case(table.cells[table.cells.size() - table.width()]) == "total")
    warnings.insert("the table's last row looks like a total, and gets a task like any other");
  const auto is_number = [](const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos &&
           cell.find_first_not_of("0123456789.-+eE") == std::string::npos;
  };
  if (std::ranges::any_of(table.columns, is_number))
    warnings.insert(
        "the table's header has a number in it, and gets no task: if it is a row of data, add a "
        "header above it");
  const auto is_unit = [](const std::string& cell) {
    return cell.find_first_not_of('-') == std::string::npos ||
           (cell.starts_with('(') && cell.ends_with(')'));
  };
  if (std::ranges::all_of(table.cells.texts(0, table.width()), is_unit))
    warnings.insert("the table's first row looks like units, and gets a task like any other");
}

void check_column_variables(const Table& table, Warnings& warnings) {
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
  check_for_parallels_syntax(command, warnings);
  if (!job.options->indices.is_array()) {
    check_for_a_missing_sweep(job, command, warnings);
    return;
  }
  if (job.table && !job.is_typed_grid) check_table(*job.table, job.titles, warnings);
  if (job.table) check_column_variables(*job.table, warnings);
  check_placeholders(job, command, warnings);
}

}  // namespace rota::config
