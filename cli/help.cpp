#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rota::cli {
namespace {

std::string option_help(const config::OptionSpec& option) {
  constexpr std::size_t help_column = 26;
  const auto usage =
      fmt::format("  {}--{}{}", option.letter != 0 ? fmt::format("-{},", option.letter) : "",
                  option.name, option.is_flag() ? "" : " " + option.value);
  if (usage.size() < help_column) return fmt::format("{:<{}}{}\n", usage, help_column, option.help);
  return fmt::format("{}\n{:<{}}{}\n", usage, "", help_column, option.help);
}

}  // namespace

std::string overview_help(std::string_view prefix) {
  std::string text =
      prefix.empty() ? "Rota: a job scheduler that one person starts without root.\n\n" : "";
  text += "Usage: rota [--dir DIR | --access FILE] [--at PATH] COMMAND [OPTIONS]\n";
  std::string group;
  std::string example;
  for (const auto& command : command_specs()) {
    if (command.is_hidden() || !command.name.starts_with(prefix)) continue;
    if (command.group != group) text += "\n" + command.group + ":\n";
    group = command.group;
    example = command.example;
    text += fmt::format("  {:<19}{}\n", command.name, command.summary);
  }
  if (prefix.empty()) example = "rota run --array 1-3 -- echo task {index}";
  return fmt::format("{}\nExample:\n  {}\n\n`rota COMMAND --help` gives a command's options.\n",
                     text, example);
}

std::string command_help(const CommandSpec& command) {
  auto options = command.all_options();
  options.insert(options.begin(),
                 {.name = "help", .help = "Print this help message and exit", .letter = 'h'});
  auto text = fmt::format("{}\n\nUsage: rota {} [OPTIONS]{}{}\n", command.summary, command.name,
                          command.operands.empty() ? "" : " ", command.operands);
  // A group stands where its first option does.
  for (auto first = options.begin(); first != options.end(); ++first) {
    const auto& group = first->group;
    if (first->is_hidden() ||
        std::ranges::find(options, group, &config::OptionSpec::group) != first)
      continue;
    text += "\n" + group + ":\n";
    for (const auto& option : options) {
      if (option.group == group) text += option_help(option);
    }
    text += "\n";
  }
  return text + "Example:\n  " + command.example + "\n";
}

}  // namespace rota::cli
