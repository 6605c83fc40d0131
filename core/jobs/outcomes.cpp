#include "core/jobs/outcomes.hpp"

#include <algorithm>

namespace rota::jobs {
namespace {

/// A task that takes its worker down with it must not do so for ever.
constexpr std::uint32_t most_losses = 3;

/// Says what becomes of a task. The state `pending` means that it runs again.
struct Fate {
  State state = State::pending;
  Reason reason = Reason::none;
};

constexpr Fate runs_again;

Fate fate_of_failure(const Result& result) {
  switch (result.outcome) {
    case Outcome::timeout: return {State::timeout, Reason::time_limit};
    case Outcome::out_of_memory: return {State::failed, Reason::out_of_memory};
    case Outcome::signalled: return {State::failed, Reason::signal};
    case Outcome::launch_failed: return {State::failed, Reason::launch_failed};
    case Outcome::out_of_disk: return {State::failed, Reason::out_of_disk};
    case Outcome::missing_input: return {State::failed, Reason::missing_input};
    case Outcome::missing_output: return {State::failed, Reason::missing_output};
    case Outcome::transfer_failed: return {State::failed, Reason::transfer_failed};
    default: return {State::failed, Reason::exit_code};
  }
}

/// Uses up one of the times that the task may be resumed, and returns false if none is left.
bool take_resume(Job& job, Position position) {
  auto& resumed = job.flags.resumed;
  const auto next = std::ranges::find_if_not(
      resumed, [&](const TaskSet& tasks) { return tasks.contains(position); });
  const auto used = static_cast<std::size_t>(next - resumed.begin());
  if (used >= job.options().resumes || job.options().origin) return false;
  resumed.resize(std::max(resumed.size(), used + 1));
  resumed[used].insert(position);
  return true;
}

/// Decides the task's fate, and counts a failure or a loss in its history.
Fate decide_fate(Job& job, Position position, const Result& result, History& history) {
  if (result.succeeded()) return {State::completed, Reason::none};
  const auto& options = job.options();
  const bool is_cancelled = job.flags.cancelling.contains(position);
  if (result.is_failure()) {
    const auto fate = fate_of_failure(result);
    if (fate.state == State::timeout && !is_cancelled && take_resume(job, position))
      return runs_again;
    if (fate.state != State::failed || is_cancelled) return fate;
    ++history.failures;
    return history.failures <= options.retries ? runs_again : fate;
  }
  if (is_cancelled) return {State::cancelled, job.flags.cancel_reason};
  // The parent decides whether a task of a portion runs again.
  if (options.origin) return {State::cancelled, Reason::returned};
  // A child's queue outlasts any number of machines, and each of its tasks has its own fate.
  if (options.child && !options.child->has_command) return runs_again;
  if (result.outcome == Outcome::lost) {
    ++history.losses;
    if (history.losses > most_losses || !options.requeue)
      return {State::failed, Reason::worker_lost};
  }
  if (result.outcome == Outcome::stopped && !options.requeue)
    return {State::failed, Reason::interrupted};
  return runs_again;
}

}  // namespace

void Outcomes::conclude(RunningAttempt&& attempt, const Result& result,
                        std::optional<WorkerId> failed_on, TimePoint now, Outbox& out) {
  const auto task = attempt.task;
  auto& row = attempt.row;
  auto& job = jobs_.at(task.job);
  ROTA_ASSERT(job.running.contains(task.position));

  auto history = jobs_.history(task);
  if (result.outcome != Outcome::unstarted) {
    history.attempts = row.number;
    history.interruption = result.interruption;
  }
  groups_.on_ended(job, attempt, result);
  const bool is_cancelled = job.flags.cancelling.contains(task.position);
  // A failure that Rota's choice of size or worker has caused does not use up a retry.
  bool is_excused =
      sizer_.raise_guess(job, task.position, row.request, result) ||
      (!is_cancelled && seek_larger_disk(job, task.position, row.request, result, out));
  const auto* worker = failed_on ? workers_.find(*failed_on) : nullptr;
  if (!is_excused && worker != nullptr) {
    const bool is_first_there = std::ranges::count(history.failed_on, worker->name) == 0;
    history.add_failure_on(worker->name);
    is_excused = is_first_there && !is_cancelled &&
                 may_evade_full_disk(job, task.position, result, history, now);
  }
  const auto fate = is_excused ? runs_again : decide_fate(job, task.position, result, history);
  if (job.options().size && fate.state != State::pending)
    sizer_.learn_from(job, task.position, result, now);
  if (fate.state == State::completed && job.options().indices.is_array())
    job.flags.times.of_completed += std::max(result.end - attempt.start, Duration{});
  row.result = result.ending_at(jobs_.wall_clock().at(result.end));
  jobs_.record(record::AttemptChanged{task, std::move(row), history});

  const auto tasks = TaskSet::of(task.position);
  if (fate.state == State::pending) {
    jobs_.mark_changed(job);
    jobs_.set_history(task, history);
    job.running -= tasks;
    job.idle += tasks;
    // Were it offered sooner, a crash could leave two attempts that each look like the next one.
    commits_.offer_after_commit(job.id, tasks);
    return;
  }
  jobs_.end_tasks(job, tasks, fate.state, fate.reason, result.end);
  if (fate.state == State::failed || fate.state == State::timeout) fail_fast(job, out);
}

void Outcomes::fail_fast(Job& job, Outbox& out) {
  if (!job.options().fail_fast || job.flags.cancelling == job.waiting() + job.running) return;
  Withdrawal withdrawal{.verb = Verb::cancel};
  withdrawals_.cancel(job, job.all_tasks(), Reason::fail_fast, withdrawal);
  withdrawals_.send(std::move(withdrawal), out);
}

bool Outcomes::seek_larger_disk(Job& job, Position position, const Request& granted,
                                const Result& result, Outbox& out) {
  const auto bytes = result.staged ? result.staged->oversize_bytes : 0;
  if (bytes <= granted.worker_disk_bytes || job.options().origin) return false;
  auto options = job.options();
  options.request.worker_disk_bytes = std::max(options.request.worker_disk_bytes, bytes);
  if (!workers_.describe_misfit(options.request_of_task(position)).empty()) return false;
  Withdrawal withdrawal;
  withdrawals_.change_options(job, std::move(options), withdrawal);
  withdrawals_.send(std::move(withdrawal), out);
  return true;
}

bool Outcomes::may_evade_full_disk(const Job& job, Position position, const Result& result,
                                   const History& history, TimePoint now) const {
  const auto& options = job.options();
  if (!result.staged || result.staged->disk_problem != DiskProblem::full || options.origin ||
      history.failed_on.size() >= History::most_workers)
    return false;
  // A task that has run may have filled the disk itself, so it gets only one more try.
  if (result.ran > Duration{} && (!options.requeue || history.failed_on.size() > 1)) return false;
  const auto request = options.request_of_task(position);
  const auto is_untried = [&](const auto& entry) {
    const auto& worker = entry.second;
    return !worker.drained && now <= request.latest_start(worker.ends) &&
           std::ranges::count(history.failed_on, worker.name) == 0 &&
           request.suits(workers_.overcommitted(worker.capacity)) &&
           request.rules->admits(worker.labels, worker.taints);
  };
  return std::ranges::count_if(workers_.all(), is_untried) >= request.nodes;
}

}  // namespace rota::jobs
