#include "core/sim/tree_recorder.hpp"

#include "core/sim/hosts.hpp"

namespace rota::sim {

void TreeRecorder::on_message(std::size_t instance, const ReplayScheduler& scheduler,
                              const Envelope& envelope, TimePoint now) {
  const auto& message = envelope.message;
  if (const auto* progress = std::get_if<Progress>(&message)) {
    on_progress(instance, scheduler, *progress, now);
  } else if (const auto* ready = std::get_if<Ready>(&message)) {
    for (const auto& job : ready->jobs) on_ready(instance, scheduler, job);
  } else if (const auto* withdraw = std::get_if<Withdraw>(&message)) {
    for (const auto& [job, tasks] : withdraw->tasks) shares_.on_withdrawn(instance, job, tasks);
  }
}

void TreeRecorder::on_progress(std::size_t instance, const ReplayScheduler& scheduler,
                               const Progress& progress, TimePoint now) {
  for (const auto& started : progress.started) {
    const auto& attempt = started.attempt;
    shares_.on_started(instance, attempt);
    if (const auto job = scheduler.origin_of(attempt.task.job))
      writer_.record_start(writer_.task_of(*job, attempt.task.position), attempt,
                           ReplayHosts::index_of);
  }
  for (const auto& ended : progress.ended) {
    shares_.on_ended(instance, ended.attempt);
    const auto job = scheduler.origin_of(ended.task.job);
    if (!job) continue;
    const auto task = writer_.task_of(*job, ended.task.position);
    writer_.record_end(task, now);
    if (ended.result.outcome == Outcome::unstarted) {
      schedule().tasks[task] = {};
    } else if (ended.result.was_cut_short()) {
      stopped_[*job].insert(ended.task.position);
    }
  }
  if (progress.started.empty() && progress.ended.empty()) return;
  events_ += progress.started.size() + progress.ended.size();
  last_event_ = now;
}

void TreeRecorder::on_ready(std::size_t instance, const ReplayScheduler& scheduler,
                            const Ready::Job& job) {
  shares_.on_ready(instance, job.id, job.tasks, job.request);
  const auto origin = scheduler.origin_of(job.id);
  const auto stopped = origin ? stopped_.find(*origin) : stopped_.end();
  if (stopped == stopped_.end()) return;
  // The work of the attempt that was stopped is lost, so the task counts as not started.
  (stopped->second & job.tasks).for_each([&](Position position) {
    schedule().tasks[writer_.task_of(*origin, position)] = {};
    ++requeued_[instance];
  });
  stopped->second -= job.tasks;
}

}  // namespace rota::sim
