#include "actors/journal/end_commands.hpp"

#include <fmt/format.h>

#include <csignal>

#include "client/end_command.hpp"
#include "core/model/text.hpp"

namespace rota::actors {
namespace {

constexpr std::size_t most_end_commands = 16;
constexpr Duration end_command_check_interval = std::chrono::milliseconds{50};
constexpr Duration end_command_retry_delay = std::chrono::seconds{1};

std::string end_command_notice(JobId job, std::string_view text) {
  return fmt::format("the --on-end command of job {} {}", raw(job), text);
}

}  // namespace

EndCommands::~EndCommands() {
  for (auto& command : running_) command.process.detach();
}

void EndCommands::add(JobId job, const JobCounts& tasks) {
  store_.meta().set_due_command(job, tasks);
  may_have_due_ = true;
}

TimePoint EndCommands::advance(TimePoint now, Outbox& out) {
  running_.remove_if([&](Running& command) { return tend(command, now, out); });
  if (may_have_due_ && now >= next_try_ && running_.size() < most_end_commands) start_due(now, out);
  if (!running_.empty()) return now + end_command_check_interval;
  return may_have_due_ ? std::max(next_try_, now) : never;
}

void EndCommands::start_due(TimePoint now, Outbox& out) {
  const auto room = most_end_commands - running_.size();
  std::map<JobId, JobCounts> due;
  try {
    due = store_.meta().first_due_commands(room);
    if (!due.empty()) {
      committer_.commit_alone([&] {
        for (const auto& [job, tasks] : due) store_.meta().set_due_command(job, std::nullopt);
      });
    }
  } catch (const Error&) {
    next_try_ = now + end_command_retry_delay;  // The committer tells of a disk that is full.
    return;
  }
  may_have_due_ = due.size() == room;
  for (const auto& [job, tasks] : due) {
    try {
      start(job, tasks, now);
    } catch (const Error& error) {
      out.notice(end_command_notice(job, "did not start: " + printable(error.what())));
    }
  }
}

void EndCommands::start(JobId id, const JobCounts& tasks, TimePoint now) {
  const auto job = store_.job(id);
  const auto inherited = job ? store_.blobs().read<Words>(job->environment) : nullptr;
  if (!job || !inherited || job->options->on_end.empty())
    throw Error("the job has been purged, or cannot be read");
  const client::EndedJob ended{folder_.path(), id, job->name, overall_state(tasks)};
  running_.push_back({.job = id,
                      .process = client::start_end_command(ended, *job->options, *inherited),
                      .deadline = now + client::end_command_limit});
}

bool EndCommands::tend(Running& command, TimePoint now, Outbox& out) {
  if (const auto status = command.process.poll()) {
    if (*status != 0)
      out.notice(end_command_notice(command.job, fmt::format("ended with status {}", *status)));
    return true;
  }
  if (now >= command.deadline) {
    out.notice(end_command_notice(command.job,
                                  "is killed after " + duration_text(client::end_command_limit)));
    kill(-command.process.pid(), SIGKILL);
    command.deadline = never;
  }
  return false;
}

}  // namespace rota::actors
