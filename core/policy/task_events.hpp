#pragma once

#include "core/policy/allocations.hpp"

namespace rota::policy {

/// Describes the start or the end of a task to a plugin.
struct TaskEvent {
  AttemptId attempt{};
  OrderKey job;
  SharedFacts facts;
  Shape shape;  ///< Only its request and its numbers are set.
  std::vector<Part> parts;
  TimePoint start{};
  std::optional<Ending> ending;  ///< This is unset for a start.
  Duration ran{};
};

/// Collects the starts and ends of tasks for the next pass, if the plugin wants to hear of them.
/// Leases are left out.
/// Invariant: each start is followed by exactly one end, and there is no end without a start.
class TaskEvents {
 public:
  /// A new plugin that wants to hear of tasks first hears of those that run.
  void begin(bool is_wanted, const Allocations& allocations);
  void on_started(AttemptId attempt, const Allocation& task);
  /// An end without an `ending` is kept back until `on_concluded`.
  void on_ended(AttemptId attempt, const Allocation& task, Duration ran,
                std::optional<Ending> ending);
  void on_concluded(const Concluded& news);
  std::vector<TaskEvent> take() { return std::exchange(events_, {}); }

 private:
  bool is_wanted_ = false;
  std::vector<TaskEvent> events_;
  std::map<AttemptId, TaskEvent> unconcluded_;
};

}  // namespace rota::policy
