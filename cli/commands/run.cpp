// `rota run` submits a job, streams its output, and ends as the job does.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/commands/private_instance.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/terminal.hpp"
#include "client/input_feeder.hpp"
#include "client/output.hpp"
#include "client/task_rows.hpp"
#include "client/waiting.hpp"
#include "config/job/job_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// A single job's run ends with this status if Rota failed, and not the job.
constexpr int own_failure_status = 125;

/// Follows one submitted job to its end. Meanwhile it feeds the job's input, and turns a signal or
/// a closed stdout into a cancellation.
class JobFollower {
 public:
  JobFollower(client::Client& client, const os::Fd& signals, ReadOutput request, bool takes_input)
      : client_(client), signals_(signals), request_(std::move(request)) {
    if (!takes_input) return;
    feeder_.emplace(client, request_.job.job);
    client.on_news([this](Message& news) {
      if (const auto* wanted = std::get_if<InputWanted>(&news); wanted != nullptr && feeder_)
        feeder_->on_wanted(*wanted);
    });
  }

  /// Returns the exit status, once the job has ended or the user has stopped waiting for it.
  int follow() {
    client_.send(request_);
    while (!left_) {
      serve_input(false);
      std::array<pollfd, 3> watched{
          {{signals_.get(), POLLIN},
           {feeder_ ? feeder_->descriptor() : -1, POLLIN},
           {interruption_ == 0 && watches_stdout_ ? STDOUT_FILENO : -1, 0}}};
      const auto reply =
          client_.wait(watched, feeder_ ? client::InputFeeder::reminder_interval : endless);
      if (const auto* page = reply ? std::get_if<OutputPage>(&*reply) : nullptr) {
        show_page(*page);
        const bool has_more = client::advance_past(*page, request_);
        if (!has_more || (stdout_closed_ && page->tasks.unfinished() == 0))
          return conclude(page->tasks);
      }
      if (watched[0].revents != 0) on_signal(os::take_signal(signals_));
      if (watched[1].revents != 0) serve_input(true);
      if (watched[2].revents != 0) on_stdout_closed();
      if (std::exchange(must_cancel_, false)) {
        client_.send(cancellation());
      } else if (reply) {
        client_.send(request_);
      }
    }
    return signal_exit_base + interruption_;
  }

  /// Says whether `follow` returned before the job had ended.
  bool has_left() const { return left_; }

 private:
  Control cancellation() const { return {.verb = Verb::cancel, .jobs = {request_.job}}; }

  void serve_input(bool readable) {
    try {
      if (feeder_) feeder_->serve(readable);
    } catch (const Error&) {
      client_.ask(cancellation());
      throw;
    }
  }

  void interrupt(int signal) {
    if (interruption_ != 0) return;
    interruption_ = signal;
    must_cancel_ = true;
  }

  /// The first INT or TERM cancels the job. A second one, a HUP, or one that comes while the
  /// instance is away ends the run without waiting.
  void on_signal(int signal) {
    if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP) return;
    bar_.clear();
    if (signal == SIGHUP || interruption_ != 0 || !client_.is_connected()) {
      left_ = true;
      if (interruption_ == 0) interruption_ = signal;
      return;
    }
    complain(fmt::format("cancelling job {}", request_.job.text()));
    interrupt(signal);
  }

  /// While there is nothing to write, only polling shows that stdout has closed. Even a task that
  /// would write no more is cancelled, because a filter whose reader has gone has no further use.
  void on_stdout_closed() {
    stdout_closed_ = true;
    interrupt(SIGPIPE);
  }

  void write(Stream stream, const std::string& bytes) {
    bar_.clear();
    mid_line_ = !bytes.ends_with('\n') && (stream == Stream::err || isatty(STDOUT_FILENO) == 1);
    if (stream == Stream::err) {
      os::write_all(STDERR_FILENO, bytes);
    } else if (!stdout_closed_ && !os::write_all(STDOUT_FILENO, bytes)) {
      if (errno != EPIPE) {
        complain("cannot write the output: " + os::system_error_text());
        output_lost_ = true;
      }
      on_stdout_closed();
    }
  }

  void on_task_closed(const OutputPage::Close& close) {
    const auto& task = close.task;
    const auto* result = client::final_result(task);
    bar_.clear();
    if (close.cut_bytes > 0 && interruption_ == 0) {
      output_lost_ = true;
      complain(fmt::format(
          "{} of the output of {} is lost: it was past the output-limit, and could not be kept",
          size_text(static_cast<std::int64_t>(close.cut_bytes)), task.id.text()));
    }
    const bool has_status = result != nullptr && result->has_exit_code();
    status_ = has_status ? result->exit_code : own_failure_status;
    if (task.state == State::completed) return;
    if (status_ == 0) status_ = 1;  // The task was stopped, and caught the signal.
    // A single job's own failure speaks for itself, as it would in a shell.
    const bool is_plain = !request_.whole && (task.reason == Reason::exit_code ||
                                              task.reason == Reason::launch_failed);
    if (interruption_ == 0 && !is_plain && task.reason != Reason::fail_fast)
      complain(ending_text(task));
  }

  void show_page(const OutputPage& page) {
    for (const auto& piece : page.pieces) {
      handle(
          piece, [&](const OutputPage::Text& text) { write(text.stream, text.bytes); },
          [&](const OutputPage::Restart& restart) {
            complain(fmt::format("running it again: attempt {}", restart.attempt));
          },
          [&](const OutputPage::Close& close) { on_task_closed(close); });
    }
    if (request_.whole && !mid_line_) bar_.show(page.tasks);
  }

  int conclude(const Counts& tasks) {
    bar_.clear();
    if (interruption_ != 0 && !output_lost_) return signal_exit_base + interruption_;
    if (!request_.whole) return output_lost_ ? own_failure_status : status_;
    if (tasks.unsuccessful() > 0)
      complain(fmt::format("of {}: {}", counted(tasks.total(), "task"), counts_text(tasks)));
    return tasks.unsuccessful() > 0 || output_lost_ ? 1 : 0;
  }

  client::Client& client_;
  const os::Fd& signals_;
  ReadOutput request_;
  std::optional<client::InputFeeder> feeder_;
  ProgressBar bar_;
  int status_ = own_failure_status;
  int interruption_ = 0;  ///< This run ends by that signal, unless it is 0.
  bool watches_stdout_ = request_.whole && isatty(STDOUT_FILENO) == 0;
  bool must_cancel_ = false;
  bool left_ = false;
  bool stdout_closed_ = false;
  bool output_lost_ = false;
  bool mid_line_ = false;  ///< The progress bar would overwrite an unfinished line.
};

int submit_and_follow(const Invocation& call, NewJob job) {
  const auto options = job.program.options;
  const bool is_private = wants_private_instance(call);
  if (is_private && (options->hold || !options->dependencies.empty())) {
    throw InputError("--hold and --after-* need a running instance: start one with `rota start`");
  }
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
  JobFollower follower{*client,
                       signals,
                       {.job = {.job = id},
                        .follow = true,
                        .whole = options->indices.is_array(),
                        .unordered = call.options.has("unordered") && options->indices.is_array(),
                        .owner = true},
                       options->takes_input};
  try {
    const int status = follower.follow();
    if (private_instance && follower.has_left()) private_instance->abandon();
    if (private_instance || follower.has_left()) return status;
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
  auto common = config::make_template(call.options, config::Submitter::current(in_sandbox));
  if (common.is_empty()) return 0;
  auto options = *common.options;
  const bool is_sweep = options.indices.is_array();
  options.streamed = true;
  options.takes_input = !is_sweep && client::InputFeeder::has_input();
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
