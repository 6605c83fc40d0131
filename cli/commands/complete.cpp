// `rota complete` serves the shell's completion. It prints what the last of its words could be, one
// choice on each line. If it prints nothing, the shell completes a file's name.
#include <set>

#include "cli/command_specs.hpp"
#include "cli/commands/commands.hpp"
#include "config/spelling.hpp"
#include "os/command.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using Completions = std::set<std::string>;

/// Asks `rotad`, because `rota` does not carry the library that reads TOML.
Completions preset_names() {
  const auto lines = os::output_of({.words = {os::library_folder() / "rotad", "preset-names"}});
  Completions names;
  for (const auto name : config::split(lines, '\n')) {
    if (!name.empty()) names.emplace(name);
  }
  return names;
}

Completions values_of(const config::OptionSpec& option) {
  if (option.name == "preset") return preset_names();
  Completions values;
  if (option.name == "state") {
    for (const auto state : all_states) values.emplace(name_of(state));
  } else if (option.value.find('|') != std::string::npos) {
    // In a form such as `DIR|none`, only the words in lower case are meant literally.
    for (const auto choice : config::split(option.value, '|')) {
      if (choice == lower_case(choice)) values.emplace(choice);
    }
  }
  return values;
}

Completions option_names(const config::OptionSpecs& options) {
  Completions names{"--help"};
  for (const auto& option : options) {
    if (!option.is_hidden()) names.insert("--" + option.name);
  }
  return names;
}

/// Returns the next word of each command whose name begins with `prefix`.
Completions command_words_after(const std::string& prefix) {
  Completions words;
  for (const auto& command : command_specs()) {
    if (command.is_hidden() || !command.name.starts_with(prefix)) continue;
    const auto rest = command.name.substr(prefix.size());
    words.insert(rest.substr(0, rest.find(' ')));
  }
  return words;
}

/// `words` are those before the one that is being typed.
Completions completions_after(const std::vector<std::string>& words, bool wants_option) {
  auto options = global_option_specs();
  const CommandSpec* command = nullptr;
  std::string name_so_far;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") return {};
    if (word->starts_with('-')) {
      const auto option = std::ranges::find(
          options, *word, [](const config::OptionSpec& one) { return "--" + one.name; });
      if (option == options.end() || option->is_flag()) continue;
      ++word;
      if (word == words.end()) return values_of(*option);
    } else if (command == nullptr) {
      command = find_command(name_so_far + *word);
      name_so_far += *word + ' ';
      if (command != nullptr) options = command->all_options();
    } else if (command->takes_command) {
      return {};
    }
  }
  if (wants_option) return option_names(options);
  if (command == nullptr) return command_words_after(name_so_far);
  return command->operands == "PRESET" ? preset_names() : Completions{};
}

}  // namespace

int complete_command(const Invocation& call) {
  auto words = call.operands;
  // Bash splits `--name=value` into three words.
  const bool is_after_equals = !words.empty() && words.back() == "=";
  std::erase(words, "=");
  std::string typed;
  if (!words.empty() && !is_after_equals) {
    typed = words.back();
    words.pop_back();
  }
  for (const auto& choice : completions_after(words, typed.starts_with('-'))) {
    if (choice.starts_with(typed)) print(choice + "\n");
  }
  return 0;
}

}  // namespace rota::cli
