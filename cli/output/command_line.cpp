#include "cli/output/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "client/task_rows.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

using NamedValues = std::vector<std::pair<std::string, std::string>>;

std::string shell_word(std::string_view word) {
  const auto has_any = [&](std::string_view letters) {
    return word.find_first_of(letters) != std::string_view::npos;
  };
  if (printable(word) != word) {
    // Only this form of quotes can spell out a control character.
    std::string escaped;
    for (const char letter : word)
      escaped.append(letter == '\\' || letter == '\'' ? "\\" : "").push_back(letter);
    return "$'" + printable(escaped) + "'";
  }
  const bool is_list_in_braces =
      has_any("{") && (has_any(",") || word.find("..") != std::string_view::npos);
  if (!word.empty() && !has_any(" '\"\\$`|&;<>()*?[#~!") && !is_list_in_braces)
    return std::string{word};
  // Within single quotes, only a single quote needs an escape.
  const auto parts = config::split(word, '\'');
  return "'" + config::join({parts.begin(), parts.end()}, "'\\''") + "'";
}

bool is_shell_variable(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(
             name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

/// Returns those of Rota's variables that the command names. If it has no placeholder either, its
/// program must read the task's values from the variables, so all of those are returned.
NamedValues own_variables_needed(const TaskRow& task, bool has_placeholders) {
  const auto values = client::values_of(task);
  NamedValues all;
  if (values.id.index)
    all = {{"ROTA_INDEX", std::to_string(*values.id.index)}, {"ROTA_ITEM", values.item()}};
  for (std::size_t nth = 0; task.row && nth < task.row->columns.size(); ++nth)
    all.emplace_back(column_variable(task.row->columns[nth]), task.row->cells[nth]);
  const auto command = lower_case(task.command);
  const auto is_unnamed = [&](const auto& variable) {
    return command.find(lower_case(variable.first)) == std::string::npos;
  };
  if (has_placeholders || !std::ranges::all_of(all, is_unnamed)) std::erase_if(all, is_unnamed);
  for (auto& [name, value] : all) {
    // A column's variable is also set with the column's name in lower case.
    if (task.command.find(name) == std::string::npos &&
        command.find(lower_case(name)) != std::string::npos)
      name = task.command.substr(command.find(lower_case(name)), name.size());
  }
  return all;
}

}  // namespace

std::string command_text(const Words& command) {
  std::vector<std::string> words;
  for (const auto word : split_words(command)) words.push_back(shell_word(word));
  // In the first place, a shell would take these for its own words, or for a variable.
  const auto own_words = config::split(
      "case coproc do done elif else esac fi for function if in select then time until while { }",
      ' ');
  if (!words.empty() && !words[0].ends_with('\'') &&
      (std::ranges::count(own_words, words[0]) > 0 || words[0].find('=') != std::string::npos))
    words[0] = "'" + words[0] + "'";
  return config::join(words, " ");
}

std::vector<std::string> command_as_run(const TaskRow& task) {
  const auto values = task.options->slurm ? TaskValues{} : client::values_of(task);
  std::vector<std::string> words;
  for (const auto word : split_words(task.command)) words.push_back(expand(word, values));
  return words;
}

std::string pasteable_command(const TaskRow& task, bool writes_result) {
  const auto& options = *task.options;
  if (options.slurm || options.calls || options.child) return command_text(task.command);
  const auto values = client::values_of(task);
  const auto command = join_words(command_as_run(task));
  bool has_placeholders = command != task.command;
  NamedValues stated;
  for (const auto& pair : options.process.env) {
    const auto [name, value] = config::parse_pair("--env", pair);
    std::erase_if(stated, [&, &name = name](const auto& earlier) { return earlier.first == name; });
    has_placeholders =
        stated.emplace_back(name, expand(value, values)).second != value || has_placeholders;
  }
  auto variables = own_variables_needed(task, has_placeholders);
  if (!task.folded && (writes_result || task.command.find("ROTA_RESULT") != std::string::npos))
    variables.emplace_back("ROTA_RESULT", "/dev/stdout");
  variables.insert(variables.end(), stated.begin(), stated.end());
  const bool needs_env =
      !std::ranges::all_of(variables, is_shell_variable, &NamedValues::value_type::first);
  std::string line = needs_env ? "env " : "";
  for (const auto& [name, value] : variables)
    line += shell_word(name) + "=" + shell_word(value) + " ";
  line += command_text(command);
  if (options.process.cwd.empty() || options.staging) return line;
  const auto folder =
      std::filesystem::path{options.process.submit_folder} /
      (task.folded ? options.process.cwd : expand_path(options.process.cwd, values));
  return fmt::format("(cd {} && {})", shell_word(folder.string()), line);
}

}  // namespace rota::cli
