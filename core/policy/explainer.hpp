#pragma once

#include "core/messages/explaining.hpp"
#include "core/policy/planner.hpp"

namespace rota::policy {

/// Says why tasks wait, from what the last pass left behind: its depth, reservations, claims and
/// fences. So it serves every plugin. One examiner serves one request.
class Explainer {
 public:
  Explainer(Planner& planner, TimePoint now, bool brief)
      : planner_(planner),
        timeline_(planner.timeline()),
        backlog_(planner.backlog()),
        now_(now),
        brief_(brief) {}

  TaskExplanation examine(const TaskId& task);

 private:
  using Workers = std::vector<const Timeline::Worker*>;

  /// The reason as if the job were within the depth.
  TaskExplanation diagnose(const Waiting& job);
  TaskExplanation explain_misfit(const Shape& shape) const;
  TaskExplanation explain_shortage(const Waiting& job, const Workers& able) const;
  TaskExplanation explain_conflict(const Shape& shape, const Workers& crowded) const;
  TaskExplanation explain_room(const Waiting& job, const Workers& roomy) const;
  /// Names the rule that keeps the shape off a worker that passes the test, if one does.
  template <class Test>
  void add_objection(const Shape& shape, Test would_do, Explanation& to) const;
  /// Names the `--apart` that parts the shape there from that other one, and says whether one does.
  bool add_tie(const Shape& shape, const Timeline::Worker& worker, const Shape& other,
               WorkerId place, Explanation& to) const;
  /// Adds the jobs whose reservations on those workers begin before the job would end.
  void add_reservations(const Waiting& job, const Workers& workers, Explanation& to) const;
  void add_jobs_ahead(const Waiting& job, Explanation& to) const;
  /// Adds the running tasks on those workers that hold any of what the job lacks there.
  void add_holders(const Shape& shape, const Workers& workers, TaskExplanation& to) const;
  /// Adds whatever keeps the job from having an estimate.
  void add_endless(const Waiting& job, TaskExplanation& to) const;

  Planner& planner_;
  Timeline& timeline_;
  Backlog& backlog_;
  TimePoint now_;
  bool brief_;
  std::unordered_map<const Shape*, TaskExplanation>
      known_;  ///< Brief ones, of jobs without a reservation.
};

}  // namespace rota::policy
