#pragma once

#include "core/model/attempt.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Writes down where and when each task of a workload ran. A later attempt replaces an earlier one.
class ScheduleWriter {
 public:
  /// Throws `InputError` if the workload has too many tasks.
  explicit ScheduleWriter(const Workload& workload);

  /// Returns a task's index in `Schedule::tasks`. `job` is an index in `Workload::jobs`.
  std::uint32_t task_of(std::size_t job, Position position) const {
    return first_task_[job] + position;
  }
  /// `index_of` gives a worker's index in `Workload::workers`.
  void record_start(std::uint32_t task, const Attempt& attempt,
                    std::uint32_t (*index_of)(WorkerId));
  void record_end(std::uint32_t task, TimePoint time) {
    schedule_.tasks[task].end = time.time_since_epoch();
  }

  Schedule& schedule() { return schedule_; }

 private:
  Schedule schedule_;
  std::vector<std::uint32_t> first_task_;  ///< Each job's tasks begin here in the schedule.
};

}  // namespace rota::sim
