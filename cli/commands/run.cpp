// `rota run` submits a job, streams its output, and ends as the job does.
#include <fmt/core.h>

#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/commands/job_follower.hpp"
#include "cli/commands/private_instance.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/terminal.hpp"
#include "client/end_command.hpp"
#include "client/input_feeder.hpp"
#include "client/listing.hpp"
#include "client/task_rows.hpp"
#include "client/waiting.hpp"
#include "config/job/job_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// A task with a terminal has one user, who sees all its output and would not expect a second try.
void give_terminal(const config::Options& typed, JobOptions& job) {
  for (const char* name : {"array", "each-line", "each-row", "param", "retries",
                           "resume-on-timeout", "preemptible", "output", "error", "ranks"}) {
    if (typed.has(name)) throw InputError(fmt::format("--pty does not go with --{}", name));
  }
  if (job.request.nodes > 1) throw InputError("--pty does not go with --nodes: `srun --pty` does");
  job.process.has_terminal = true;
  job.takes_input = true;
  job.requeue = false;
}

/// Waits for the command of `--on-end`. A signal ends the wait, and leaves the command to finish.
void await_end_command(os::Child command, const os::Fd& signals) {
  const auto is_over = [&] { return command.poll() || os::take_signal(signals) != 0; };
  if (!os::wait_until(is_over, client::end_command_limit)) {
    kill(-command.pid(), SIGKILL);
    warn("the --on-end command is killed after " + duration_text(client::end_command_limit));
    return;
  }
  if (const int status = command.poll().value_or(0); status != 0)
    warn(fmt::format("the --on-end command ended with status {}", status));
  command.detach();
}

State state_of_whole_job(client::Client& client, JobId id) {
  return client::state_of(
      client::first_tasks(client, {.targets = {client::whole_job(id)}, .fold = true}, 1).at(0));
}

int submit_and_follow(const Invocation& call, NewJob job) {
  const auto options = job.program.options;
  const bool is_private = wants_private_instance(call);
  if (is_private && (options->hold || !options->dependencies.empty())) {
    throw InputError("--hold and --after-* need a running instance: start one with `rota start`");
  }
  std::optional<terminal::UserTerminal> user_terminal;
  if (options->process.has_terminal) user_terminal.emplace();
  std::optional<PrivateInstance> private_instance;
  const auto client =
      connect(is_private ? private_instance.emplace().destination() : call.destination());
  if (is_private) {
    client->set_patience(Duration{});
  } else if (os::environment_variable("ROTA_JOB_ID") && !names_an_instance(call)) {
    warn(
        "this task keeps its CPUs while it waits for the new job, which may then find none: see "
        "--private");
  }
  // Signals end this process until it has reached the instance. From the submission on, they
  // cancel the job.
  if (is_private) {
    client->await_connection();
  } else {
    client->await_lasting_connection();
  }
  const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
  // A private instance ends with this process, and takes the job's record and its log along. So
  // this process runs the command of `--on-end`, and keeps the instance until that has ended.
  const bool runs_end_command = is_private && !options->on_end.empty();
  if (runs_end_command) {
    auto for_instance = *options;
    for_instance.on_end.clear();
    job.program.options = share(std::move(for_instance));
  }
  const auto name = job.name;
  const auto environment = job.program.environment;
  const auto id = submit_jobs(*client, {std::move(job)}, is_private);
  const FollowedJob followed{
      .output = {.job = {.job = id},
                 .follow = true,
                 .whole = options->indices.is_array(),
                 .unordered = call.options.has("unordered") && options->indices.is_array(),
                 .owner = true},
      .takes_input = options->takes_input,
      .terminal = user_terminal ? &*user_terminal : nullptr};
  try {
    const auto [status, has_left] = follow_job(*client, signals, followed);
    if (private_instance && runs_end_command) {
      const auto state = has_left ? State::cancelled : state_of_whole_job(*client, id);
      auto command = client::start_end_command(
          {private_instance->destination().folder, id, name, state}, *options, *environment);
      if (has_left) {
        command.detach();
      } else {
        await_end_command(std::move(command), signals);
      }
    }
    if (private_instance && has_left) private_instance->abandon();
    if (private_instance || has_left) return status;
    if (options->indices.is_array()) name_bad_workers(*client, {client::whole_job(id)});
    if (status != 0) client::mark_reported(*client, {client::whole_job(id)});
    return status;
  } catch (const Error&) {
    if (is_private && !client->is_connected())
      throw Error("the private instance or its worker was killed");
    throw;
  }
}

}  // namespace

int run_command(const Invocation& call) {
  if (call.operands.empty())
    throw InputError("no command was given: write `rota run [OPTIONS] -- COMMAND...`");
  const auto in_sandbox = wants_private_instance(call) ? config::Submitter::InSandbox::stay
                                                       : config::Submitter::InSandbox::leave;
  auto common = config::make_template(with_plain_dependencies(call).options,
                                      config::Submitter::current(in_sandbox));
  if (common.is_empty()) return 0;
  auto options = *common.options;
  const bool is_sweep = options.indices.is_array();
  options.streamed = true;
  options.takes_input = !is_sweep && client::InputFeeder::has_input();
  if (call.options.has("pty")) give_terminal(call.options, options);
  common.options = share(std::move(options));
  config::Warnings warnings;
  auto job = config::make_job(common, call.operands, warnings);
  for (const auto& warning : warnings) warn(warning);
  try {
    return submit_and_follow(call, std::move(job));
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    complain(error.what());
    return is_sweep ? 1 : own_failure_status;
  }
}

}  // namespace rota::cli
