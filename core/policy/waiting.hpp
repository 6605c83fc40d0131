// What the policy knows of a job whose tasks wait.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "core/model/task_set.hpp"
#include "core/policy/timeline.hpp"

namespace rota::policy {

/// This key sorts the waiting jobs into *the order*: by priority, and then by submission.
struct OrderKey {
  std::int32_t priority = 0;
  /// Tasks that have failed on the same workers wait as a group, just ahead of the rest of their
  /// job. The tasks that have never failed are group 0. This is not the group of `--group`.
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

/// Together with a request, this is all that is needed to put a job's tasks in the backlog.
struct JobEntry {
  OrderKey order_key;
  bool may_be_successor = false;
  Shared<Program> inputs;                      ///< This is null unless the job stages inputs.
  Shared<std::vector<std::string>> failed_on;  ///< This is null in group 0.
  Serial offer = 0;                            ///< The entry and the request come from this offer.
  SharedFacts facts;
  TimePoint ready_since{};  ///< The job has had tasks in the backlog since then.
};

struct WaitingJob;
using Order = std::map<OrderKey, WaitingJob*>;
struct Line;

/// A reservation keeps room for one task, or for several equal tasks that are to start together.
struct Reservation {
  Slot slot;
  TimePoint from{};  ///< The room is booked from this time, which moves on once the slot is due.
  std::uint32_t tasks = 1;
  std::uint32_t serial = 0;  ///< A `GpuPlan` knows the reservation by this number.
  /// At this opening, the slot was the earliest that the task could get. It is 0 if that is
  /// unknown.
  std::uint64_t checked_at = 0;
};

/// This is one group of a job's waiting tasks, which for most jobs is all of them. It counts as one
/// job in the order. `Backlog` owns it, and `Reservations` writes its reservations.
struct WaitingJob {
  using Key = std::pair<JobId, std::uint32_t>;

  JobEntry entry;
  Shape* stated_shape = nullptr;  ///< This is the shape of the request, which running tasks have.
  Shape* shape = nullptr;         ///< Searches use this one, which leaves out avoided workers.
  TaskSet ready;
  /// So many more tasks are queued on workers as successors. They still count as waiting.
  std::uint32_t queued = 0;
  std::optional<Reservation> reservation;  ///< This belongs to the next task.
  std::vector<Reservation> later;          ///< These belong to the tasks behind it, in their order.
  /// A reservation is a promise from the first pass that leaves the job with one and with no task
  /// queued. This is the time of that pass.
  TimePoint promised_at = never;
  /// The job has no place in the order while no worker could hold it, or once it has no task left.
  std::optional<Order::iterator> place;
  /// The indexes have filed the job under this value of its shape's `avoids_failing_workers`.
  bool is_filed_as_avoiding = false;
  Line* line = nullptr;  ///< Only `LineIndex` uses this.

  JobId id() const { return entry.order_key.job; }
  Key key() const { return {id(), entry.order_key.group}; }
  const OrderKey& order_key() const { return entry.order_key; }
  bool has_tasks() const { return !ready.empty() || queued > 0; }
  std::uint32_t tasks() const { return ready.size() + queued; }

  bool has_reservations() const { return reservation || !later.empty(); }
  std::uint32_t reserved_tasks() const {
    std::uint32_t count = reservation ? 1 : 0;
    for (const auto& one : later) count += one.tasks;
    return count;
  }
  /// Returns whether any of the job's reservations passes the test.
  template <class Test>
  bool any_reservation(Test test) const {
    return (reservation && test(*reservation)) || std::ranges::any_of(later, test);
  }
  /// Returns the reservation of the nth waiting task, counted from 0, or null if it has none.
  const Reservation* reservation_of(std::uint32_t nth) const {
    if (nth == 0) return reservation ? &*reservation : nullptr;
    auto between = nth - 1;
    for (const auto& one : later) {
      if (between < one.tasks) return &one;
      between -= one.tasks;
    }
    return nullptr;
  }
};

}  // namespace rota::policy
