// The handlers of the commands that `rota` runs itself, and the steps that they share with Slurm's
// stand-ins and with the commands of `rotad`.
//
// A handler reads its options, calls the client library, and prints. To add a command, declare its
// handler here, write it in this folder, and give it a spec in `cli/specs/`.
#pragma once

#include "cli/invocation.hpp"
#include "cli/output/terminal.hpp"
#include "client/listing.hpp"

namespace rota::cli {

int submit_command(const Invocation& call);
int run_command(const Invocation& call);
int jobs_command(const Invocation& call);
int show_command(const Invocation& call);
int why_command(const Invocation& call);
int logs_command(const Invocation& call);
int results_command(const Invocation& call);
int top_command(const Invocation& call);
int wait_command(const Invocation& call);
int cancel_command(const Invocation& call);
int hold_command(const Invocation& call);
int release_command(const Invocation& call);
int retry_command(const Invocation& call);
int update_command(const Invocation& call);
int requeue_command(const Invocation& call);
int signal_command(const Invocation& call);
int usage_command(const Invocation& call);
int purge_command(const Invocation& call);

int start_command(const Invocation& call);
int stop_command(const Invocation& call);
int status_command(const Invocation& call);
int instances_command(const Invocation& call);
int workers_command(const Invocation& call);
int drain_command(const Invocation& call);
int resume_command(const Invocation& call);

int resize_command(const Invocation& call);
int tree_command(const Invocation& call);

int slurm_path_command(const Invocation& call);
int snakemake_profile_command(const Invocation& call);
int snakemake_submit_command(const Invocation& call);
int snakemake_status_command(const Invocation& call);
int manual_command(const Invocation& call);
int complete_command(const Invocation& call);

/// Replaces this process by `rotad`, with the same arguments. `rotad` has its own handler for each
/// command whose spec names this one.
int run_in_rotad(const Invocation& call);

/// Says whether only `rotad` can run the command. That is also so for a command that reads history,
/// if the instance is not running.
bool needs_rotad(const Invocation& call);

// These call the client library, and tell the user on stderr what happens meanwhile.

/// Returns a client that says so when it has to wait for the instance.
std::unique_ptr<client::Client> connect(const client::Destination& destination);
/// Prints the warnings, and returns the first job's id. With `must_fit`, a job that no present
/// worker could hold is refused.
JobId submit_jobs(client::Client& client, std::vector<NewJob> jobs, bool must_fit);
/// Shows progress until the targets have ended, and names the tasks that did not complete.
/// `lasting` names the children among the targets that never end by themselves.
Counts wait_for(client::Client& client, const std::vector<Target>& targets,
                std::vector<std::string> lasting = {});
/// Names the workers on which the targets' tasks kept failing.
void name_bad_workers(client::Client& client, const std::vector<Target>& targets);

}  // namespace rota::cli
