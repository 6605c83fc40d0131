// The stand-ins for Slurm's commands. `rota` acts as one when it is called by that command's name.
#pragma once

#include "cli/command_specs.hpp"
#include "config/slurm/flags.hpp"

namespace rota::cli {

/// Runs the stand-in that `argv[0]` names, and returns its exit status. Returns nothing if that is
/// not one of Slurm's commands.
std::optional<int> run_as_slurm(int argc, char** argv);

// Each takes the words after its name, and returns the exit status.
int sbatch_command(const std::vector<std::string>& words);
int squeue_command(const std::vector<std::string>& words);
int sacct_command(const std::vector<std::string>& words);
int scancel_command(const std::vector<std::string>& words);
int srun_command(const std::vector<std::string>& words);
int scontrol_command(const std::vector<std::string>& words);

// The stand-ins share these.

/// Parses the words, and takes those that are not options as values of the option `jobs`.
config::Options parse_options_and_ids(const config::SlurmFlags& flags,
                                      const std::vector<std::string>& words);
/// Prints what `--help` or `--version` asks for, and says whether either was given.
bool answers_help(const config::Options& options, std::string_view usage,
                  const config::SlurmFlags& flags);
/// Throws the `InputError` for a command of Slurm's that Rota does not have.
[[noreturn]] void refuse_unserved(std::string_view command);

}  // namespace rota::cli
