#include "cli/commands/job_follower.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "cli/output/describe.hpp"
#include "cli/output/terminal.hpp"
#include "client/input_feeder.hpp"
#include "client/output.hpp"
#include "client/task_rows.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// Follows one submitted job to its end. Meanwhile it feeds the job's input, and turns a signal or
/// a closed stdout into a cancellation.
class JobFollower {
 public:
  JobFollower(client::Client& client, const os::Fd& signals, const FollowedJob& job)
      : client_(client), signals_(signals), request_(job.output), terminal_(job.terminal) {
    if (!job.takes_input) return;
    feeder_.emplace(client, request_.job.job);
    client.on_news([this](Message& news) {
      const auto* wanted = std::get_if<InputWanted>(&news);
      if (wanted == nullptr || !feeder_) return;
      feeder_->on_wanted(*wanted);
      // Until the task has started, Ctrl-C is for this process, and cancels the job.
      if (terminal_ != nullptr && interruption_ == 0) terminal_->take_over();
    });
  }
  JobFollower(const JobFollower&) = delete;
  JobFollower& operator=(const JobFollower&) = delete;
  ~JobFollower() {
    client_.on_news(nullptr);
    give_terminal_back();
  }

  /// Returns the exit status, once the job has ended or the user has stopped waiting for it.
  int follow() {
    client_.send(request_);
    while (!left_) {
      serve_input(false);
      tell_of_long_wait();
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

  void give_terminal_back() {
    if (terminal_ != nullptr) terminal_->give_back();
  }

  void tell_of_long_wait() {
    if (terminal_ == nullptr || terminal_->was_taken_over() || os::steady_now() < long_wait_at_)
      return;
    long_wait_at_ = never;
    complain(fmt::format("job {0} waits to start: `rota why {0}` says why", request_.job.text()));
  }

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
    give_terminal_back();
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
    give_terminal_back();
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
  terminal::UserTerminal* terminal_;
  TimePoint long_wait_at_ = os::steady_now() + std::chrono::seconds{1};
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

}  // namespace

RunEnd follow_job(client::Client& client, const os::Fd& signals, const FollowedJob& job) {
  JobFollower follower{client, signals, job};
  const int status = follower.follow();
  return {.status = status, .has_left = follower.has_left()};
}

}  // namespace rota::cli
