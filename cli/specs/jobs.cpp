// The commands that submit, show and control jobs.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"
#include "config/job/job_options.hpp"

namespace rota::cli {

CommandSpecs job_commands() {
  const config::OptionSpec time{"time", "DURATION", "A new time limit, or none"};
  const config::OptionSpec state =
      repeatable({"state", "S", "Only tasks in this state, or in any of a,b"});
  return {
      {.name = "submit",
       .handler = submit_command,
       .group = jobs_group,
       .summary = "Queue a job and print its id",
       .example = "rota submit --cpus 2 --time 10m --array 1-100 -- ./simulate {index}",
       .options =
           config::OptionSpecs{
               {"wait", "", "Then wait, as `rota wait` does"},
               {"file", "JOBS.jsonl",
                "Submit a job for each line: a JSON object of options and \"command\""},
               {"commands", "FILE", "Submit a job for each line: a shell command"}} +
           config::job_option_specs(),
       .operands = "[-- COMMAND...]",
       .takes_command = true},
      {.name = "run",
       .handler = run_command,
       .group = jobs_group,
       .summary = "Run a job or a sweep and stream its output; needs no instance",
       .example = "find . -name '*.log' -print0 | rota run -0 --each-line - -- gzip {}",
       .options =
           config::OptionSpecs{
               {"unordered", "", "Print each task's output as it ends, not in input order"},
               {"private", "", "Use a private instance even if the default one is running"}} +
           config::job_option_specs(),
       .operands = "-- COMMAND...",
       .takes_command = true},
      {.name = "jobs",
       .handler = jobs_command,
       .group = jobs_group,
       .summary = "List unfinished jobs, or the given ones",
       .example = "rota jobs --all --state failed",
       .options = {with_letter('a', {"all", "", "Ended jobs too"}),
                   state,
                   {"tasks", "", "A line for each task of an array"},
                   with_letter('r', {"recursive", "", "Those of every descendant too"})},
       .operands = "[ID...]"},
      {.name = "show",
       .handler = show_command,
       .group = jobs_group,
       .summary = "Show a job's details and history",
       .example = "rota show 12_7",
       .operands = "ID..."},
      {.name = "why",
       .handler = why_command,
       .group = jobs_group,
       .summary = "Say why a job waits, what is in its way, and when it should start",
       .example = "rota why 12",
       .operands = "[ID...]"},
      {.name = "logs",
       .handler = logs_command,
       .group = jobs_group,
       .summary = "Print a job's output; an array's in index order",
       .example = "rota logs 12_7 --stderr --follow",
       .options = {{"stderr", "", "The standard error, not the standard output"},
                   with_letter('f', {"follow", "", "Keep printing until the job has ended"}),
                   {"attempt", "N", "That attempt's, not the last one's"}},
       .operands = "ID"},
      {.name = "wait",
       .handler = wait_command,
       .group = jobs_group,
       .summary = "Wait for jobs, or for all that is unfinished; 0 only if all completed",
       .example = "rota wait 12 13",
       .operands = "[ID...]"},
      {.name = "cancel",
       .handler = cancel_command,
       .group = jobs_group,
       .summary = "Cancel jobs or tasks, stopping those that run",
       .example = "rota cancel 12 13_7",
       .operands = "ID..."},
      {.name = "hold",
       .handler = hold_command,
       .group = jobs_group,
       .summary = "Keep waiting tasks from starting",
       .example = "rota hold 12",
       .operands = "ID..."},
      {.name = "release",
       .handler = release_command,
       .group = jobs_group,
       .summary = "Let held tasks start",
       .example = "rota release 12",
       .operands = "ID..."},
      {.name = "retry",
       .handler = retry_command,
       .group = jobs_group,
       .summary = "Rerun the tasks that did not complete, and the dependants that they cancelled",
       .example = "rota retry 12 --state timeout --time 2h",
       .options = {state, time, {"mem", "SIZE", "A new amount of memory"}},
       .operands = "ID..."},
      purge_spec(),
      {.name = "update",
       .handler = update_command,
       .group = jobs_group,
       .summary = "Change a job's time limit or priority",
       .example = "rota update 12 --time 4h --priority 10",
       .options = {time, {"priority", "N", "A new priority; higher goes first"}},
       .operands = "ID..."},
  };
}

}  // namespace rota::cli
