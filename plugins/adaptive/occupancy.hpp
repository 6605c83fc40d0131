#pragma once

#include <map>

#include "memory.hpp"

namespace rota::plugin {

/// Knows the running tasks of each worker, and guesses when they will make room. Rota can plan
/// nothing behind tasks without a limit, and this takes the place of its plan there.
class Occupancy {
 public:
  /// Says when and where a job should fit, and what it should leave free on each of those workers.
  struct Opening {
    double in_s = 0;
    std::map<Worker, Size> spare;
  };

  Occupancy(const Memory& memory, Sizer& sizer) : memory_(memory), sizer_(sizer) {}

  void on_started(const TaskInfo& task);
  void on_ended(const TaskInfo& task);
  /// Counts a task that the present pass has started, until `forget_own_starts`.
  void on_own_start(const JobInfo& job, const Slot& slot);
  void forget_own_starts();

  std::size_t tasks_on(Worker worker) const {
    const auto there = by_worker_.find(worker);
    return there == by_worker_.end() ? 0 : there->second.size();
  }
  /// Returns nothing if the tasks that are known cannot make the room.
  std::optional<Opening> opening_for(const Pass& pass, Job* job) const;

 private:
  struct Running {
    Memory::Subject subject;
    Size size;
    Time start{};
  };

  /// Returns how much longer the task should run.
  double time_left_s(const Running& task, Time now) const;

  const Memory& memory_;
  Sizer& sizer_;
  std::map<Worker, std::multimap<Task, Running>> by_worker_;
  std::vector<Worker> with_own_starts_;
};

}  // namespace rota::plugin
