#pragma once

#include <map>
#include <optional>

#include "core/model/task_set.hpp"
#include "core/policy/timeline.hpp"

namespace rota {

/// A job's place in the order: by priority, then by submission.
struct Rank {
  std::int32_t priority = 0;
  TimePoint submitted{};
  JobId job{};

  bool operator<(const Rank& other) const {
    if (priority != other.priority) return priority > other.priority;
    return submitted != other.submitted ? submitted < other.submitted : job < other.job;
  }
  bool operator==(const Rank&) const = default;
};

/// What the policy needs in order to put a job in the backlog.
struct Ticket {
  Rank rank;
  bool may_succeed = false;
  Shared<Program> inputs;  ///< Null unless it stages some.
};

struct Waiting;
using Order = std::map<Rank, Waiting*>;

/// A job with tasks that wait. An array counts as one job: its next task.
struct Waiting {
  Ticket ticket;
  Shape* shape = nullptr;
  TaskSet ready;
  std::uint32_t lent = 0;  ///< Tasks queued on workers as successors. They still wait.
  std::optional<Slot> reservation;
  TimePoint booked_from{};  ///< Later than the reservation's start, once that has passed.
  /// Unset while no worker could hold it, and once it has run out of tasks.
  std::optional<Order::iterator> place;

  JobId id() const { return ticket.rank.job; }
  bool has_tasks() const { return !ready.empty() || lent > 0; }
};

}  // namespace rota
