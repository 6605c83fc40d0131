#include "core/queue/attempt_reports.hpp"

#include <algorithm>

namespace rota::queue {
namespace {

/// A task that takes less CPU time than this has done little but load and exit.
constexpr Duration light_task = std::chrono::milliseconds{3};

}  // namespace

const jobs::RunningAttempt& AttemptReports::restore(jobs::Job& job,
                                                    const record::AttemptChanged& stored,
                                                    TimePoint now) {
  auto row = stored.row;
  // The wall clock may have been set back while no scheduler ran.
  row.start = std::min(row.start, jobs_.wall_clock().at(now));
  const auto& attempt = attempts_.add(job, stored.task.position, std::move(row));
  if (attempt.runs_here() && !job.options().child) {
    running_time_.add(attempt.start, now, 1);
    running_time_.before_epoch += now - attempt.start;
  }
  return attempt;
}

bool AttemptReports::awaits(const jobs::Job& job, const Attempt& attempt) const {
  const auto position = attempt.task.position;
  return (job.offered.contains(position) || job.idle.contains(position)) &&
         attempt.number == jobs_.history(attempt.task).attempts + 1 &&
         !job.in_children().contains(position);
}

const jobs::RunningAttempt* AttemptReports::on_started(Progress::Started&& started, TimePoint now) {
  auto& attempt = started.attempt;
  auto* job = jobs_.find(attempt.task.job);
  if (job == nullptr || !awaits(*job, attempt)) {
    discards_.push_back(attempt.id);
    return nullptr;
  }
  const auto position = attempt.task.position;
  jobs_.mark_changed(*job);
  if (job->flags.cancelling.contains(position)) discards_.push_back(attempt.id);
  if (started.awaits_permit) commits_.permit_after_commit(attempt.id);
  ++account_.starts;
  if (attempt.number == 1) waits_.observe(std::max(attempt.start - job->arrival(), Duration{}));
  if (!job->options().child) running_time_.add(attempt.start, now, 1);
  auto worker_names = workers_.names_of(attempt.parts);
  attempts_.mark_changed(attempt.id);
  std::vector<JobRef> preempted;
  preempted.reserve(started.preempted.size());
  for (const auto& task : started.preempted) preempted.push_back(jobs_.ref_of(task));
  return &attempts_.add(*job, position,
                        {.id = attempt.id,
                         .number = attempt.number,
                         .request = std::move(attempt.request),
                         .workers = std::move(worker_names),
                         .parts = std::move(attempt.parts),
                         .start = jobs_.wall_clock().at(attempt.start),
                         .backfilled = attempt.backfilled,
                         .preempted = std::move(preempted)});
}

void AttemptReports::on_output(Chunk&& chunk) {
  if (const auto* attempt = attempts_.find(chunk.attempt)) {
    // Somebody at a terminal waits for the echo of a key.
    if (jobs_.at(attempt->task.job).options().process.has_terminal) commits_.make_urgent();
    jobs_.record(std::move(chunk));
  } else {
    commits_.confirm_dropped_output_after_commit(chunk);
  }
}

std::optional<JobId> AttemptReports::on_ended(const Progress::Ended& ended, TimePoint now,
                                              Outbox& out) {
  commits_.confirm_result_after_commit(ended.attempt);
  dependants_.on_attempt_ended(ended.task.job, ended.attempt, ended.keeps_turn);
  auto attempt = attempts_.take(ended.attempt);
  if (!attempt) return std::nullopt;
  const auto job = attempt->task.job;
  // The run time of a child's tasks counts in the child, so that of its own job counts nowhere.
  if (!jobs_.at(job).options().child) count_run_time(attempt->start, ended.result, now);
  count_end(ended.result);
  if (ended.true_start) {
    attempt->start = *ended.true_start;
    attempt->row.start = jobs_.wall_clock().at(attempt->start);
  }
  outcomes_.conclude(std::move(*attempt), ended.result, ended.failed_on, now, out);
  return job;
}

void AttemptReports::send_discards(Outbox& out) {
  if (!discards_.empty())
    out.send(Role::resource, Verdicts{.discarded = std::exchange(discards_, {})});
}

void AttemptReports::count_run_time(TimePoint start, const Result& result, TimePoint now) {
  running_time_.add(start, now, -1);
  if (result.outcome != Outcome::unstarted)
    account_.compute += std::clamp(result.ran, Duration{}, longest_length);
}

void AttemptReports::count_end(const Result& result) {
  if (result.outcome == Outcome::unstarted) return;
  ++account_.tasks;
  if (result.is_failure()) ++failures_;
  if (result.interruption && result.interruption.cause != Interruption::Cause::requeued)
    ++preemptions_;
  if (!result.succeeded() || result.cpu_time <= Duration{} || result.cpu_time >= light_task) return;
  ++account_.light_tasks;
  account_.start_up +=
      result.ran > Duration{} && result.ran < light_task ? result.ran : result.cpu_time;
  account_.start_up_cpu += result.cpu_time;
}

void AttemptReports::give_counts(Activity& to) {
  to.account.add(std::exchange(account_, {}));
  to.waits.add(std::exchange(waits_, {}));
  to.failures += std::exchange(failures_, 0);
  to.preemptions += std::exchange(preemptions_, 0);
  to.running = running_time_;
}

}  // namespace rota::queue
