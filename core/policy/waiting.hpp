#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "core/model/task_set.hpp"
#include "core/policy/timeline.hpp"

namespace rota::policy {

/// A job's place in the order: by priority, then by submission.
struct OrderKey {
  std::int32_t priority = 0;
  /// Tasks that have failed on the same workers wait as a group, just ahead of the rest of their
  /// job, which is group 0.
  std::uint32_t group = 0;
  TimePoint submitted{};
  JobId job{};

  bool operator<(const OrderKey& other) const {
    if (priority != other.priority) return priority > other.priority;
    if (submitted != other.submitted) return submitted < other.submitted;
    return job != other.job ? job < other.job : group > other.group;
  }
  bool operator==(const OrderKey&) const = default;
};

/// What the policy needs in order to put a job in the backlog.
struct JobEntry {
  OrderKey rank;
  bool may_succeed = false;
  Shared<Program> inputs;                      ///< Null unless it stages some.
  Shared<std::vector<std::string>> failed_on;  ///< Null in group 0.
  std::uint64_t offer = 0;  ///< The serial of the offer from which this and the request come.
};

struct Waiting;
using Order = std::map<OrderKey, Waiting*>;

/// Room that is kept for one task, or for several equal tasks that are to start together.
struct Reservation {
  Slot slot;
  TimePoint from{};  ///< Later than the slot's start, once that has passed.
  std::uint32_t tasks = 1;
  std::uint32_t serial = 0;  ///< The plans of GPUs know it by this.
};

/// A job with tasks that wait. In the order, an array counts as one job.
struct Waiting {
  using Key = std::pair<JobId, std::uint32_t>;

  JobEntry ticket;
  Shape* stated = nullptr;  ///< The shape of its request, which its running tasks have.
  Shape* shape = nullptr;   ///< The same, less any workers that it avoids.
  TaskSet ready;
  std::uint32_t lent = 0;  ///< Tasks queued on workers as successors. They still wait.
  std::optional<Reservation> reservation;  ///< Of its next task.
  std::vector<Reservation> later;          ///< Of the tasks that follow that one, in their order.
  /// Unset while no worker could hold it, and once it has run out of tasks.
  std::optional<Order::iterator> place;

  JobId id() const { return ticket.rank.job; }
  Key key() const { return {id(), ticket.rank.group}; }
  bool has_tasks() const { return !ready.empty() || lent > 0; }
  std::uint32_t tasks() const { return ready.size() + lent; }

  std::uint32_t reserved_tasks() const {
    std::uint32_t count = reservation ? 1 : 0;
    for (const auto& one : later) count += one.tasks;
    return count;
  }
  /// Whether any of its reservations passes the test.
  template <class Test>
  bool has_reservation(Test test) const {
    return (reservation && test(*reservation)) || std::ranges::any_of(later, test);
  }
  /// That of the nth task that waits, from 0. Null if it has none.
  const Reservation* reservation_of(std::uint32_t nth) const {
    if (nth-- == 0) return reservation ? &*reservation : nullptr;
    for (const auto& one : later) {
      if (nth < one.tasks) return &one;
      nth -= one.tasks;
    }
    return nullptr;
  }
};

}  // namespace rota::policy
