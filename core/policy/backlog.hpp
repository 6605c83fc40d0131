#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/model/task_set.hpp"
#include "core/policy/timeline.hpp"

namespace rota {

/// A job's place in the order: by priority, then by submission.
struct Rank {
  std::int32_t priority = 0;
  JobId job{};

  bool operator<(const Rank& other) const {
    return priority != other.priority ? priority > other.priority : job < other.job;
  }
  bool operator==(const Rank&) const = default;
};

/// What the policy needs in order to put a job in the backlog.
struct Ticket {
  Rank rank;
  TimePoint submitted{};
  bool may_succeed = false;
};

/// A job with tasks that wait. An array counts as one job: its next task.
struct Waiting {
  Ticket ticket;
  Shape* shape = nullptr;
  TaskSet ready;
  std::uint32_t lent = 0;  ///< Tasks queued on workers as successors. They still wait.
  std::optional<Slot> reservation;
  TimePoint booked_from{};  ///< Later than the reservation's start, once that has passed.
  std::optional<std::map<Rank, Waiting*>::iterator>
      place;  ///< Unset while no worker could hold it.

  bool has_tasks() const { return !ready.empty() || lent > 0; }
};

/// The waiting jobs in their order, with their reservations.
class Backlog {
 public:
  explicit Backlog(Timeline& timeline) : timeline_(timeline) {}

  /// Adds tasks. A changed rank or request moves the whole job.
  Waiting& add(const Ticket& ticket, const Request& request, const TaskSet& tasks);
  Waiting* find(JobId job);
  /// Notes that the job may have run out of tasks. It stays valid until the next `sweep`.
  void suspect_empty(const Waiting& job) { suspects_.push_back(job.ticket.rank.job); }
  void sweep();
  /// Moves jobs into and out of the order, after shapes have become placeable or ceased to be.
  void review();

  Waiting* first();
  Waiting* next(const Waiting& job) const;

  void reserve(Waiting& job, const Slot& slot, TimePoint now);
  void release(Waiting& job);
  void release_from(Rank rank);
  /// Drops the reservations from the first one on that worker onwards.
  void release_from(WorkerId worker);
  /// Keeps the room of reservations whose time has come, and returns the start of the next other.
  TimePoint slide_reservations(TimePoint now);
  bool all_reservations_are_for(const Shape& shape) const;

  /// Whether a reservation was dropped since the last call.
  bool take_dropped() { return std::exchange(dropped_, false); }
  /// The foremost place at which a job has entered the order since the last call.
  std::optional<Rank> take_foremost_entry() { return std::exchange(foremost_entry_, {}); }

 private:
  using Order = std::map<Rank, Waiting*>;

  Waiting* first_from(Order::const_iterator place) const;
  void enter(Waiting& job);
  void leave(Waiting& job);
  void book(const Waiting& job, std::int64_t sign);

  Timeline& timeline_;
  std::unordered_map<JobId, Waiting> jobs_;
  Order order_;
  Order reserved_;
  /// Every job before this one has run out of tasks. It saves a pass from rescanning them.
  std::optional<Order::const_iterator> head_;
  std::vector<JobId> suspects_;
  bool dropped_ = false;
  std::optional<Rank> foremost_entry_;
};

}  // namespace rota
