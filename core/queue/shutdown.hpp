#pragma once

#include "core/tree/tree.hpp"

namespace rota::queue {

/// Carries out `rota stop`, and a parent's request that its child drain or stop.
/// Invariant: the process is told to quit only after the resource actor has halted and the last
/// batch is durable, unless the journal has stalled or a child cannot record its results.
class Shutdown {
 public:
  Shutdown(const jobs::JobTable& jobs, jobs::Commits& commits, const jobs::Withdrawals& withdrawals,
           jobs::Phase& phase, tree::Tree& tree)
      : jobs_(jobs), commits_(commits), withdrawals_(withdrawals), phase_(phase), tree_(tree) {}

  void on_stop(const Caller& caller, const Stop& request, Outbox& out);
  /// If the plugin keeps state, the stop then waits a moment for the latest.
  void on_halted(bool keeps_state, TimePoint now, Outbox& out);
  void on_state_sent() { state_deadline_ = never; }
  /// Stops waiting for the state of a plugin that hangs. Returns when to call it again.
  TimePoint give_up_on_state(TimePoint now);
  /// Quits at once if the instance is stopping, since the last batch may never become durable.
  void on_stalled(const Stalled& stalled, Outbox& out) const;
  /// Takes the next step. It returns whether the open batch must now be written.
  bool advance(Outbox& out);
  /// Has a root quit if a child holds up its stop for `patience` past the grace of its jobs.
  /// Returns when to call it again.
  TimePoint give_up_on_children(Duration patience, TimePoint now, Outbox& out);

 private:
  void halt(StopMode mode, bool is_for_parent, Outbox& out);
  void quit_and_keep_workers(const std::string& warning, Outbox& out) const;

  const jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::Withdrawals& withdrawals_;
  jobs::Phase& phase_;
  tree::Tree& tree_;
  std::vector<Caller> stoppers_;  ///< These clients wait for the process to end.
  std::vector<Caller> stayers_;   ///< These wait for the tasks to end, and the process stays.
  std::optional<TimePoint> grace_ends_;  ///< Every task that was stopped is killed by then.
  TimePoint state_deadline_ = never;     ///< This is set while the plugin's state is awaited.
  bool has_halted_ = false;
  bool is_quitting_ = false;
};

}  // namespace rota::queue
