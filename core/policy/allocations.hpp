#pragma once

#include <set>
#include <unordered_map>

#include "core/policy/backlog.hpp"

namespace rota::policy {

/// The tasks that the policy believes to be running, booked on the timeline to their limits.
class Allocations {
 public:
  struct Entry {
    JobEntry ticket;  ///< To put the task back, should the resource actor refuse it.
    Position position = 0;
    Shape* shape = nullptr;
    std::vector<Part> parts;
    TimePoint until{};
    bool overrunning = false;
    Shared<Request> asked;  ///< If the shape has more than that, by a guess.
    TimePoint start{};

    TaskId task() const { return {ticket.rank.job, position}; }
  };

  explicit Allocations(Timeline& timeline) : timeline_(timeline) {}

  void add(AttemptId attempt, Entry entry);
  const Entry* find(AttemptId attempt) const;
  const std::unordered_map<AttemptId, Entry>& all() const { return entries_; }
  void remove(AttemptId attempt);
  /// Must come before the worker leaves the timeline.
  void strip(WorkerId worker);
  /// Gives the worker another capacity, and closes it. It must have no reservation.
  void resize(Timeline::Worker& worker, const Resources& capacity);

  /// Plans each task that has outlived its plan to end in a second. Says whether one has done so
  /// twice running: once is no more than the time that a kill takes.
  bool extend_overruns(TimePoint now);
  TimePoint next_planned_end() const { return by_end_.empty() ? never : by_end_.begin()->first; }

 private:
  void book(AttemptId attempt, const Entry& entry, std::int64_t sign);

  Timeline& timeline_;
  std::unordered_map<AttemptId, Entry> entries_;
  std::set<std::pair<TimePoint, AttemptId>> by_end_;  ///< Those with a limit.
};

}  // namespace rota::policy
