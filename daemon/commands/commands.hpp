// The commands that `rotad` runs. Each returns its exit status, and throws an `InputError` for a
// user's mistake. Their options and help are declared in `cli/specs/`.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::daemon {

// These commands run an instance, a worker or a pool of workers until it is stopped.
int start_command(const cli::Invocation& call);
int worker_command(const cli::Invocation& call);
int provision_command(const cli::Invocation& call);
int provision_ssh_command(const cli::Invocation& call);

// These commands show presets and choose among them.
int preset_list_command(const cli::Invocation& call);
int preset_show_command(const cli::Invocation& call);
int preset_use_command(const cli::Invocation& call);
int preset_recommend_command(const cli::Invocation& call);

// These commands make child instances.
int nest_command(const cli::Invocation& call);
int deploy_command(const cli::Invocation& call);

// These commands measure an instance or replay a workload.
int overhead_command(const cli::Invocation& call);
int metrics_command(const cli::Invocation& call);
int report_command(const cli::Invocation& call);
int sim_command(const cli::Invocation& call);

/// Copies what can be read of a damaged instance to a new folder.
int salvage_command(const cli::Invocation& call);
/// Copies a whole tree, while it runs, to a new folder.
int backup_command(const cli::Invocation& call);

// Only Rota itself runs the remaining commands.

/// Runs one actor of `rota start --split`.
int actor_command(const cli::Invocation& call);
/// Runs a child's policy actor on a worker.
int remote_policy_command(const cli::Invocation& call);
/// Runs the command of a child's job.
int supervise_command(const cli::Invocation& call);
/// Runs one node's MPI ranks of a job that has `--ranks`.
int ranks_command(const cli::Invocation& call);
/// These two run on a host of `rota provision ssh`.
int ssh_attendant_command(const cli::Invocation& call);
int ssh_worker_command(const cli::Invocation& call);
/// Prints the names of the built-in presets, for the shell's completion.
int preset_names_command(const cli::Invocation& call);

}  // namespace rota::daemon
