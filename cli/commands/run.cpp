// `rota run` submits a job, streams its output, and ends as the job does.
#include <fmt/core.h>

#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/commands/job_follower.hpp"
#include "cli/commands/private_instance.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/terminal.hpp"
#include "client/input_feeder.hpp"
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
