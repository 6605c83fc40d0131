// The commands that the small `rota` program runs itself. Each returns the exit status.
#pragma once

#include "cli/command_specs.hpp"
#include "cli/output/terminal.hpp"

namespace rota::cli {

int submit_command(const Invocation& call);
int run_command(const Invocation& call);
int jobs_command(const Invocation& call);
int show_command(const Invocation& call);
int why_command(const Invocation& call);
int logs_command(const Invocation& call);
int wait_command(const Invocation& call);
int purge_command(const Invocation& call);
int control_command(const Invocation& call, Verb verb);

int start_command(const Invocation& call);
int stop_command(const Invocation& call);
int status_command(const Invocation& call);
int instances_command(const Invocation& call);
int workers_command(const Invocation& call);
int drain_command(const Invocation& call, bool drained);

// What several of them share.

/// Says on stderr when the instance is away.
std::unique_ptr<client::Client> connect(const client::Destination& destination);
std::vector<Target> parse_targets(const std::vector<std::string>& ids);
std::vector<State> parse_states(const std::vector<std::string>& lists);
void for_each_page(client::Client& client, ListTasks request,
                   const std::function<void(std::vector<TaskRow>&)>& visit);
void for_each_task(client::Client& client, const ListTasks& request,
                   const std::function<void(const TaskRow&)>& visit);
/// Gives each task that waits its reason. An explanation's reason is `none` for any other task.
void for_each_explained(client::Client& client, const ListTasks& request, bool brief,
                        const std::function<void(const TaskRow&, const Explanation&)>& visit);
void add_explanation(const TaskRow& task, const Explanation& why, TextTable& table);
/// Prints the instance's warnings, and returns the first id.
JobId submit_jobs(client::Client& client, std::vector<NewJob> jobs, bool must_fit);
/// Names the workers on which those jobs' tasks kept failing.
void name_bad_workers(client::Client& client, const std::vector<Target>& targets);
/// Says that the user knows how those have ended, so that a `rota wait` with no id leaves them out.
void mark_reported(client::Client& client, const std::vector<Target>& targets);
/// Shows progress, and names what did not complete.
Counts wait_for(client::Client& client, const std::vector<Target>& targets);

}  // namespace rota::cli
