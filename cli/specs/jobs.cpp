// The commands that submit, show and control jobs.
#include "cli/commands/commands.hpp"
#include "cli/specs/groups.hpp"
#include "cli/specs/option_helpers.hpp"
#include "config/job/job_options.hpp"

namespace rota::cli {

CommandSpecs job_commands() {
  const config::OptionSpec time{"time", "DURATION", "A new time limit, or none"};
  const auto selectors = selector_options();
  const auto all_or_selectors =
      config::OptionSpecs{{"all", "", "Every unfinished job"}} + selectors;
  const auto most_running =
      with_letter('j', {"max-running", "N", "At most N tasks of a sweep at once, or none"});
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
               {"pty", "", "Give the job a terminal, as for a shell or a debugger"},
               {"private", "", "Use a private instance even if the default one is running"}} +
           config::job_option_specs(),
       .operands = "-- COMMAND...",
       .takes_command = true},
      {.name = "top",
       .handler = top_command,
       .group = jobs_group,
       .summary = "Watch the workers, the jobs and their output, live",
       .example = "rota top"},
      {.name = "jobs",
       .handler = jobs_command,
       .group = jobs_group,
       .summary = "List unfinished jobs, or the chosen ones",
       .example = "rota jobs --name 'train*' --since 2h",
       .options = config::OptionSpecs{with_letter('a', {"all", "", "Ended jobs too"}),
                                      {"tasks", "", "A line for each task of an array"},
                                      with_letter('r', {"recursive", "",
                                                        "Those of every descendant too"})} +
                  selectors,
       .operands = "[ID...]",
       .reads_history = true},
      {.name = "show",
       .handler = show_command,
       .group = jobs_group,
       .summary = "Show a job's details, its history and why its tasks failed",
       .example = "rota show 12_7",
       .options = selectors,
       .operands = "[ID...]",
       .reads_history = true},
      {.name = "why",
       .handler = why_command,
       .group = jobs_group,
       .summary = "Say why a job waits, what is in its way, and when it should start",
       .example = "rota why 12",
       .options = selectors,
       .operands = "[ID...]"},
      {.name = "logs",
       .handler = logs_command,
       .group = jobs_group,
       .summary = "Print a job's output; an array's in index order",
       .example = "rota logs last --state failed --both --tail 20 --tag",
       .options =
           config::OptionSpecs{
               {"stderr", "", "The standard error, not the standard output"},
               {"both", "", "Both streams, in the order in which they came"},
               with_letter('f',
                           {"follow", "",
                            "Keep printing what all its running tasks print, until it has ended"}),
               {"tail", "N", "Only the last N lines of each task"},
               {"tag", "", "Begin each line with its task's id and a tab"},
               {"attempt", "N", "That attempt's, not the last one's"}} +
           selectors,
       .operands = "[ID...]",
       .reads_history = true},
      {.name = "results",
       .handler = results_command,
       .group = jobs_group,
       .summary = "Print a row for each task: its parameters, and what it wrote to $ROTA_RESULT",
       .example = "rota results last --sort loss --csv > results.csv",
       .options =
           config::OptionSpecs{{"csv", "", "Print CSV, for a spreadsheet or a data frame"},
                               {"sort", "COLUMN",
                                "Order the rows by that column; -COLUMN puts the largest first"}} +
           selectors,
       .operands = "[ID...]",
       .reads_history = true},
      {.name = "wait",
       .handler = wait_command,
       .group = jobs_group,
       .summary = "Wait for jobs, or for all that is unfinished; 0 only if all completed",
       .example = "rota wait 12 13",
       .options = selectors,
       .operands = "[ID...]"},
      {.name = "cancel",
       .handler = cancel_command,
       .group = jobs_group,
       .summary = "Cancel jobs or tasks, stopping those that run",
       .example = "rota cancel 12 13_7",
       .options = all_or_selectors,
       .operands = "[ID...]",
       .destroys_work = true},
      {.name = "hold",
       .handler = hold_command,
       .group = jobs_group,
       .summary = "Keep waiting tasks from starting",
       .example = "rota hold 12",
       .options = all_or_selectors,
       .operands = "[ID...]"},
      {.name = "release",
       .handler = release_command,
       .group = jobs_group,
       .summary = "Let held tasks start",
       .example = "rota release 12",
       .options = all_or_selectors,
       .operands = "[ID...]"},
      {.name = "retry",
       .handler = retry_command,
       .group = jobs_group,
       .summary = "Rerun the tasks that did not complete, and the dependants that they cancelled",
       .example = "rota retry 12 --state timeout --time 2h",
       .options = in_group("Changes, for the retried tasks only",
                           {time,
                            {"mem", "SIZE", "A new amount of memory"},
                            {"cpus", "N", "A new number of CPUs"},
                            {"gpus", "N", "A new number of GPUs"},
                            repeatable({"env", "K=V", "Set a variable"})}) +
                  selectors,
       .operands = "[ID...]"},
      {.name = "requeue",
       .handler = requeue_command,
       .group = jobs_group,
       .summary = "Stop running tasks and queue them again, at no cost to their retries",
       .example = "rota requeue 12_7",
       .options = selectors,
       .operands = "[ID...]",
       .destroys_work = true},
      {.name = "signal",
       .handler = signal_command,
       .group = jobs_group,
       .summary = "Send a signal to the processes of running tasks",
       .example = "rota signal USR1 12",
       .options = selectors,
       .operands = "SIGNAL [ID...]",
       .destroys_work = true},
      purge_spec(),
      {.name = "update",
       .handler = update_command,
       .group = jobs_group,
       .summary = "Change a job's time limit or priority, or how many of its tasks run at once",
       .example = "rota update 12 --time 4h --priority 10 -j 8",
       .options =
           config::OptionSpecs{
               time, {"priority", "N", "A new priority; higher goes first"}, most_running} +
           selectors,
       .operands = "[ID...]"},
  };
}

}  // namespace rota::cli
