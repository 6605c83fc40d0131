#pragma once

#include <optional>
#include <span>

#include "core/model/job.hpp"

namespace rota::resource {

/// Keeps a child's large task from waiting for ever while the child's smaller tasks pass it. It
/// *favours* one such task at a time, and room then gathers for that task. The children take turns.
/// Invariant: a pause follows each favour, so that the room which it left idle is a small part of
/// all the room over that time.
class Favour {
 public:
  struct Task {
    InstanceId child{};
    Request request;

    bool operator==(const Task&) const = default;
  };

  const std::optional<Task>& task() const { return task_; }
  /// Favours one of the tasks, which are in the order of their children, unless it is too soon or
  /// another is favoured. Returns whether it has.
  bool choose(std::span<const Task> passed, TimePoint now);
  /// Notes which part of all the CPUs is idle for the task's sake from now on.
  void set_idle_part(double part, TimePoint now);
  /// Ends the favour, because the task has got its room or no longer waits.
  void end(TimePoint now);

 private:
  std::optional<Task> task_;
  InstanceId last_child_{};
  TimePoint began_{};
  TimePoint paused_until_{};
  double idle_part_ = 0;
  TimePoint idle_counted_until_{};
  std::chrono::duration<double> idle_time_{};  ///< The waste equals all the CPUs for this long.
};

}  // namespace rota::resource
