#pragma once

#include "core/jobs/dependants.hpp"
#include "core/jobs/outcomes.hpp"
#include "core/tree/portions.hpp"
#include "core/tree/spread_history.hpp"

namespace rota::tree {

/// Collects from each child what has come of its portions, and records each attempt as if it had
/// run here.
/// Invariant: each child has at most one `Collect` open, and is asked for the next page only when
/// the last one is durable here, since that request lets it forget the last one.
class Collector {
 public:
  Collector(jobs::JobTable& jobs, jobs::Commits& commits, jobs::RunningAttempts& attempts,
            jobs::Dependants& dependants, jobs::Outcomes& outcomes, Children& children,
            Portions& portions, SpreadHistory& history, const std::string& path = "/")
      : jobs_(jobs),
        commits_(commits),
        attempts_(attempts),
        dependants_(dependants),
        outcomes_(outcomes),
        children_(children),
        portions_(portions),
        history_(history),
        own_level_(path == "/" ? 0 : std::ranges::count(path, '/')) {}

  /// Asks the child for its next page of news, if it has portions and may be asked now.
  void ask_for_news(const Child& child);
  void on_collected(const Child& child, Collected&& page, TimePoint now, Outbox& out);
  /// Notes that the child's open request has been dropped.
  void ask_again(JobId child) { cursors_[child].is_asking = false; }
  /// Closes every portion of a child that cannot report on them. Any of their tasks may have run.
  void give_up_on(const ChildId& child, TimePoint now, Outbox& out);
  /// Closes the job's portions that were made in that epoch or before it, in the same way.
  void give_up_on_portions_until(std::uint64_t epoch, jobs::Job& job, TimePoint now, Outbox& out);
  bool expects_news_from(JobId child) const { return portions_.are_any_with(child); }
  /// Returns whether the child has no portions, and all that it has reported is durable here.
  bool is_done_with(JobId child) const;
  void forget_child(JobId child) { cursors_.erase(child); }

  void check_invariants() const;

 private:
  struct Cursor {
    std::uint64_t last_collected = 0;  ///< This is a position in the child's numbered news.
    Batch recorded_in = 0;
    bool is_asking = false;
  };

  void take_in(PortionNews& news, Portion& portion, TimePoint now, Outbox& out);
  void take_in_starts(const PortionNews& news, jobs::Job& job, const Portion& portion,
                      TimePoint now);
  void take_in_output(PortionNews& news, const jobs::Job& job, const Portion& portion);
  void take_in_cancellations(const PortionNews& news, jobs::Job& job, const Portion& portion) const;
  void take_in_results(const PortionNews& news, const jobs::Job& job, Portion& portion,
                       TimePoint now, Outbox& out);
  void take_in_other_ends(const PortionNews& news, jobs::Job& job, Portion& portion, TimePoint now,
                          Outbox& out);
  /// Returns the position in the spread job of the portion's nth task, if that task is still open.
  std::optional<Position> open_position(const Portion& portion, Position nth) const;
  /// Returns the open tasks of the spread job that lie in this range of the portion.
  TaskSet open_tasks(const Portion& portion, TaskSet::Range range) const;
  /// Takes back tasks that the child is done with, although it has reported no result for them.
  void close(jobs::Job& job, Portion& portion, const TaskSet& tasks, bool may_have_run,
             TimePoint now, Outbox& out);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  jobs::RunningAttempts& attempts_;
  jobs::Dependants& dependants_;
  jobs::Outcomes& outcomes_;
  Children& children_;
  Portions& portions_;
  SpreadHistory& history_;
  std::int64_t own_level_;  ///< This counts the instance's ancestors.
  std::map<JobId, Cursor> cursors_;
};

}  // namespace rota::tree
