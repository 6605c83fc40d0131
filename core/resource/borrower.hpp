#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/resource/lender.hpp"
#include "core/resource/preemptions.hpp"
#include "core/resource/slices.hpp"

namespace rota::resource {

/// Gives an elastic child's unused room back to its parent.
///
/// Free room stays only while a waiting task could use it, and only until the policy has had the
/// chance. While the child yields, what a task frees goes back before the policy hears of it.
///
/// Invariant: a slice never becomes smaller than what is booked on it.
class Borrower {
 public:
  Borrower(Sessions& sessions, const Workers& workers, Allocations& allocations,
           const Preemptions& preemptions, Slices& slices, News& news)
      : sessions_(sessions),
        workers_(workers),
        allocations_(allocations),
        preemptions_(preemptions),
        slices_(slices),
        news_(news) {}

  void on_granted(WorkerId id, const Slice& more, TimePoint now);
  /// Takes the size of a slice from its `Hello`, since news of a change may have been lost.
  void on_listed(WorkerId id, const Slice& slice, TimePoint now);

  /// Gives back what the waiting tasks cannot use, and returns when to call it again.
  TimePoint give_back(const std::vector<WaitingTasks>& waiting, TimePoint now);

  bool is_yielding() const { return is_yielding_; }
  /// Returns how much of its leases the child needs for what is booked.
  const Amounts& used() const { return used_; }
  /// Says whether the policy has lately left room unused on the worker that would hold the task.
  bool has_declined(WorkerId worker, const Request& request) const;
  bool has_declined_any() const { return !declined_.empty(); }

 private:
  struct SliceState {
    Amounts used;
    Resources kept_free;  ///< This was left free last time, or has been granted since.
    /// At least `unused` has been free since `unused_since`, and the policy knows it by `receipt`.
    Resources unused;
    TimePoint unused_since = never;
    std::uint64_t receipt = 0;
    TimePoint empty_since = never;
  };
  struct Declined {
    Resources room;
    Duration pause{};
    TimePoint until{};
  };

  /// Returns the part of the worker's slice that its booked attempts need.
  Slice needed_on(const Worker& worker) const;
  bool could_use(const Worker& worker, const std::vector<WaitingTasks>& waiting,
                 TimePoint now) const;
  /// Says whether the first waiting task is too large for the slices, so that no task's end helps.
  bool is_first_too_large(const std::vector<WaitingTasks>& waiting) const;
  /// Returns when the slice must be looked at again, or nothing if only a change calls for that.
  std::optional<TimePoint> review(const Worker& worker, SliceState& state,
                                  const std::vector<WaitingTasks>& waiting, TimePoint now);
  /// Gives back all of the slice but `needed` and up to `spare` more.
  void shrink(const Worker& worker, const Slice& needed, const Resources& spare, TimePoint now);

  Sessions& sessions_;
  const Workers& workers_;
  Allocations& allocations_;
  const Preemptions& preemptions_;
  Slices& slices_;
  News& news_;

  std::map<WorkerId, SliceState> states_;
  std::set<WorkerId> to_review_;  ///< These slices have free room, or are empty.
  std::map<WorkerId, Declined> declined_;
  Amounts used_;
  bool is_yielding_ = false;
};

}  // namespace rota::resource
