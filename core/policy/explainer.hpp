#pragma once

#include "core/messages/explaining.hpp"
#include "core/policy/forecast.hpp"
#include "core/policy/planner.hpp"

namespace rota::policy {

/// Says why tasks wait, from what the last pass left behind: its depth, reservations, claims and
/// fences. So it serves every plugin. No pass may run while one explainer lives.
class Explainer {
 public:
  /// Jobs of one shape that have no reservation share their brief explanation. The key is the
  /// shape's serial.
  using BriefAnswers = std::unordered_map<std::uint64_t, TaskExplanation>;

  /// With `brief`, an explanation names no jobs in the way and has no estimate, which cost the
  /// most.
  Explainer(View& view, const Planner& planner, TimePoint now, BriefAnswers* brief)
      : planner_(planner),
        workers_(view.timeline().workers()),
        claims_(view.timeline().claims()),
        matcher_(view.timeline().matcher()),
        allocations_(view.allocations()),
        backlog_(view.backlog()),
        preemptions_(view.preemptions()),
        now_(now),
        brief_(brief) {}

  /// Returns the task's job if its explanation needs a forecast that has passed that job, or null.
  const WaitingJob* needs_forecast(const TaskId& task) const;
  /// `forecast` may be null if the task needs none.
  TaskExplanation explain(const TaskId& task, Forecast* forecast);
  /// Returns roughly how many workers and tasks the explanations have visited since the last call.
  std::int64_t take_effort() { return std::exchange(effort_, 0); }

 private:
  using Workers = std::vector<const WorkerView*>;

  bool is_brief() const { return brief_ != nullptr; }
  /// Returns the group of its job in which the task waits, or null.
  WaitingJob* group_of(const TaskId& task) const;
  /// Returns nothing unless room is being cleared for the task.
  std::optional<TaskExplanation> explain_promise(const TaskId& task, const WaitingJob& job) const;
  /// Gives the reason as if the job were within the depth, by one of the four functions below.
  TaskExplanation diagnose(const WaitingJob& job);
  /// Too few workers could hold the shape, even if they were idle.
  TaskExplanation explain_misfit(const Shape& shape) const;
  /// Returns the children without an end that keep the shape off workers which could hold it.
  std::vector<JobId> lasting_in_the_way(const Shape& shape) const;
  /// Enough workers could hold the job, but too few have the room free.
  TaskExplanation explain_shortage(const WaitingJob& job, const Workers& able) const;
  /// Enough workers have the room free, but a running task keeps the shape off these.
  TaskExplanation explain_conflict(const Shape& shape, const Workers& shunned) const;
  /// The job could start on these workers, so a reservation, a claim or the plugin holds it back.
  TaskExplanation explain_room(const WaitingJob& job, const Workers& roomy) const;
  /// Names the rule that keeps the shape off a worker that passes the test, if one does.
  template <class Test>
  void add_objection(const Shape& shape, Test would_do, Explanation& to) const;
  /// Names the `--apart` that keeps the shape off the worker while `other` is on the worker
  /// `place`. Returns whether there is one.
  bool add_tie(const Shape& shape, const WorkerView& worker, const Shape& other, WorkerId place,
               Explanation& to) const;
  /// Adds the jobs whose reservations on those workers begin before the job would end.
  void add_reservations(const WaitingJob& job, const Workers& workers, Explanation& to) const;
  void add_jobs_ahead(const WaitingJob& job, Explanation& to) const;
  /// Adds the running tasks on those workers that hold any of what the job lacks there.
  void add_holders(const Shape& shape, const Workers& workers, TaskExplanation& to) const;
  /// Adds whatever keeps the job from having an estimate.
  void add_endless(const WaitingJob& job, const Forecast& forecast, TaskExplanation& to) const;

  const Planner& planner_;
  const WorkerTable& workers_;
  const Claims& claims_;
  const Matcher& matcher_;
  const Allocations& allocations_;
  Backlog& backlog_;
  const Preemptions& preemptions_;
  TimePoint now_;
  BriefAnswers* brief_;
  std::int64_t effort_ = 0;
};

}  // namespace rota::policy
