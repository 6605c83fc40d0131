#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/resource/resizer.hpp"

namespace rota::resource {

/// Keeps a child's workers in line with what its parent says. Each of them is a *slice* of one of
/// the parent's workers. This part knows which leases the child has, and in a fixed child it moves
/// each worker to the size that the parent has set. It has nothing to do in the root.
/// Invariant: a slice is closed until the parent has confirmed its lease, and a fixed child's until
/// its tasks fit its size. So a smaller size never leaves a worker overdrawn.
class Slices {
 public:
  Slices(Sessions& sessions, Workers& workers, Allocations& allocations, Resizer& resizer)
      : sessions_(sessions), workers_(workers), allocations_(allocations), resizer_(resizer) {}

  /// Returns false, and changes nothing, if the terms are late or incomplete.
  bool on_terms(LeaseTerms&& terms, TimePoint now);
  /// Returns the latest terms, without their list of leases.
  const LeaseTerms& terms() const { return terms_; }
  bool has_lease(const LeaseRef& lease) const { return leases_.contains(lease); }
  /// Returns the workers of which the parent reclaims a part.
  const std::vector<WorkerId>& reclaimed() const { return reclaimed_; }
  /// Returns the workers whose leases have ended.
  std::vector<WorkerId> lost_workers() const;
  /// Applies what the parent has said of a worker that has just joined.
  void on_joined(WorkerId id, TimePoint now);
  /// Asks the slices that have not opened a session to do so. Returns when to call it again.
  TimePoint call_unheard(TimePoint now, Outbox& out);

  /// Gives the worker a slice that its tasks fit.
  void take_slice(const Worker& worker, const Slice& slice, TimePoint now);

  // The remaining functions are for a fixed child.
  void set_sizes(SetSlices&& wanted, TimePoint now);
  /// Gives each worker its size if its tasks fit. Returns how many tasks are in the way on the
  /// other workers, where each such worker counts for at least one.
  std::int64_t settle(TimePoint now);
  /// Returns whether nothing was in the way at the last call of `settle`.
  bool is_settled() const { return is_settled_; }
  /// Returns how many workers the child is to have, once the parent has said so.
  std::optional<std::uint32_t> wanted_workers() const;
  /// Returns whether a worker for which the parent has set a size has yet to join.
  bool awaits_a_worker() const;

  void check_invariants() const;

 private:
  bool is_fixed() const { return workers_.site().is_child() && !workers_.site().is_elastic(); }
  /// Returns null if the child is to give that worker up, or has not heard of it.
  const Slice* size_of(const Worker& worker) const;
  /// Does the work of `settle` for one worker.
  std::int64_t settle(const Worker& worker, TimePoint now);
  std::vector<const Attempt*> booked_on(WorkerId worker) const;
  bool fit(const std::vector<const Attempt*>& attempts, WorkerId worker, const Slice& slice) const;

  Sessions& sessions_;
  Workers& workers_;
  Allocations& allocations_;
  Resizer& resizer_;

  LeaseTerms terms_{.wait = ParentWait::not_started};
  std::map<LeaseRef, LeaseState> leases_;
  std::vector<WorkerId> reclaimed_;
  TimePoint listed_at_{};  ///< The times that are left in `leases_` count from then.
  TimePoint next_call_ = never;
  std::optional<SetSlices> wanted_;
  bool is_settled_ = true;
};

}  // namespace rota::resource
