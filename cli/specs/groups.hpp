// The parts of the table of commands. `cli/command_specs.cpp` joins them in the order of the help.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

using CommandSpecs = std::vector<CommandSpec>;

// Several parts list commands under these headings of the help.
inline constexpr const char* jobs_group = "Jobs";
inline constexpr const char* instances_group = "Instances and workers";

CommandSpecs job_commands();
/// The help lists `rota purge` among the commands for jobs.
CommandSpec purge_spec();
CommandSpecs instance_commands();
CommandSpecs worker_commands();
CommandSpecs operation_commands();
CommandSpecs preset_commands();
CommandSpecs replay_commands();
CommandSpecs tree_commands();
CommandSpecs key_commands();
CommandSpecs measuring_commands();
CommandSpecs tool_commands();

// Only Rota itself calls the commands of these two parts.
CommandSpecs process_commands();
CommandSpecs hidden_commands();

}  // namespace rota::cli
