// Joins the parts in `cli/specs/` into the table of commands.
#include "cli/command_specs.hpp"

#include <algorithm>

#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"

namespace rota::cli {

const config::OptionSpecs& global_option_specs() {
  static const auto specs =
      in_group("Everywhere",
               {{"dir", "DIR", "The instance's folder (default: $ROTA_DIR, or this host's own)"},
                {"access", "FILE", "Reach an instance on another machine, by its access file"},
                {"at", "PATH", "Address a descendant of that instance, such as /a/b"},
                {"json", "", "Print one JSON object a line"}});
  return specs;
}

const std::vector<CommandSpec>& command_specs() {
  static const auto specs = [] {
    std::vector<CommandSpec> all;
    for (const auto commands :
         {job_commands, instance_commands, worker_commands, operation_commands, preset_commands,
          replay_commands, tree_commands, key_commands, measuring_commands, tool_commands,
          process_commands, hidden_commands})
      std::ranges::move(commands(), std::back_inserter(all));
    return all;
  }();
  return specs;
}

const CommandSpec* find_command(std::string_view name) {
  const auto found = std::ranges::find(command_specs(), name, &CommandSpec::name);
  return found != command_specs().end() ? &*found : nullptr;
}

config::OptionSpecs CommandSpec::all_options() const { return options + global_option_specs(); }

}  // namespace rota::cli
