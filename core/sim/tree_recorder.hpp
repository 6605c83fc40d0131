#pragma once

#include "core/sim/schedule_writer.hpp"
#include "core/sim/scheduler.hpp"
#include "core/sim/share_watch.hpp"

namespace rota::sim {

/// Reads the messages within each scheduler of a tree, and writes down what becomes of the tasks.
class TreeRecorder {
 public:
  TreeRecorder(const Workload& workload, const Tree& tree)
      : writer_(workload), shares_(tree, workload.workers), requeued_(tree.instances.size()) {}

  /// Takes note of a message for one of the instance's own actors.
  void on_message(std::size_t instance, const ReplayScheduler& scheduler, const Envelope& envelope,
                  TimePoint now);

  Schedule& schedule() { return writer_.schedule(); }
  ShareWatch& shares() { return shares_; }
  /// Returns how often a task of the instance was stopped and had to start again.
  std::int64_t requeued_in(std::size_t instance) const { return requeued_[instance]; }
  /// Returns how many starts and ends there have been, and when the last was.
  std::uint64_t events() const { return events_; }
  TimePoint last_event() const { return last_event_; }

 private:
  void on_progress(std::size_t instance, const ReplayScheduler& scheduler, const Progress& progress,
                   TimePoint now);
  void on_ready(std::size_t instance, const ReplayScheduler& scheduler, const Ready::Job& job);

  ScheduleWriter writer_;
  ShareWatch shares_;
  /// These tasks have been stopped. The key is the job's index in the workload.
  std::map<std::size_t, TaskSet> stopped_;
  std::vector<std::int64_t> requeued_;
  std::uint64_t events_ = 0;
  TimePoint last_event_{};
};

}  // namespace rota::sim
