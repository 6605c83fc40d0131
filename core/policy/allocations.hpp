#pragma once

#include <queue>
#include <unordered_map>

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// An allocation is the room of one task that the policy believes to be running.
struct Allocation {
  JobEntry job;  ///< This puts the task back in the backlog if the resource actor refuses it.
  Position position = 0;
  Shape* shape = nullptr;
  std::vector<Part> parts;
  TimePoint start{};
  TimePoint until{};
  bool lasts = false;  ///< It is that of a child with no command and no limit, so it never ends.
  bool has_overrun = false;
  bool has_ended = false;  ///< The task is over, and its room is kept for a dependant.
  /// This is set if the task was granted a guessed amount, so that its shape has more than it
  /// asked.
  Shared<Request> stated_request;

  TaskId task() const { return {job.order_key.job, position}; }
  /// Returns the request with which the task waited.
  const Request& request() const { return stated_request ? *stated_request : shape->request; }
};

/// Holds the allocations, and books each on the timeline up to its limit.
/// Invariant: every part is on a known worker, `ends_` has every planned end, and its top is the
/// first.
class Allocations {
 public:
  explicit Allocations(Timeline& timeline) : timeline_(timeline) {}

  /// Adds the attempt's allocation, in place of any that it had. The caller has acquired the shape,
  /// and `remove` will release it. Parts on workers that have left are dropped.
  void add(AttemptId attempt, Allocation allocation);
  /// Does nothing if the attempt has no allocation.
  void remove(AttemptId attempt);
  const Allocation* find(AttemptId attempt) const;
  void mark_ended(AttemptId attempt) { existing(allocations_, attempt).has_ended = true; }
  const std::unordered_map<AttemptId, Allocation>& all() const { return allocations_; }

  /// This must be called before the worker leaves the timeline.
  void remove_parts_on(WorkerId worker);
  /// Gives the worker another capacity, and closes it. It must have no reservation.
  void resize_worker(const WorkerChanged& event);

  /// Plans each task that has outlived its plan to end in a second. Returns whether one of them had
  /// overrun before, since the first second is no more than the time that a kill takes.
  bool extend_overruns(TimePoint now);
  TimePoint next_planned_end() const { return ends_.empty() ? never : ends_.top().first; }

  void check_invariants() const;

 private:
  using End = std::pair<TimePoint, AttemptId>;

  /// Books the allocation, or takes it back when `sign` is -1.
  void book(const Allocation& allocation, std::int64_t sign);
  void plan_end(AttemptId attempt, TimePoint until);
  bool is_stale(const End& end) const;
  void drop_stale_ends();

  Timeline& timeline_;
  std::unordered_map<AttemptId, Allocation> allocations_;
  /// Most tasks end early, and their entries stay here until they reach the top or are too many.
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
};

}  // namespace rota::policy
