#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/resource/resizer.hpp"

namespace rota::resource {

/// The child's side of resizing a child. Each worker of a child runs on a *slice* of one of the
/// parent's workers, and this part moves the workers to the slices that the parent has last set. It
/// has nothing to do in the root, or in a child that has never been resized.
/// Invariant: a worker is closed until its tasks fit its new slice, and only then gets the new
/// capacity. So a smaller slice never leaves a worker overdrawn.
class Slices {
 public:
  Slices(Sessions& sessions, Workers& workers, Allocations& allocations, Resizer& resizer)
      : sessions_(sessions), workers_(workers), allocations_(allocations), resizer_(resizer) {}

  void set(SetSlices&& wanted, TimePoint now);
  /// Gives each worker its slice if its tasks fit. Returns how many tasks are in the way on the
  /// other workers, where each such worker counts for at least one.
  std::int64_t settle(TimePoint now);
  /// Returns whether nothing was in the way at the last call of `settle`.
  bool is_settled() const { return is_settled_; }

  bool has_been_resized() const { return wanted_.has_value(); }
  /// Returns how many workers the child is to have, if it has been resized.
  std::optional<std::uint32_t> wanted_workers() const;
  /// Returns null if the child has never been resized, or is to give that worker up.
  const Slice* slice_of(const std::string& worker) const;
  /// Returns whether the child's job no longer holds the parent's worker of that name.
  bool is_lost(const std::string& worker) const;
  /// Returns the names of the slices whose workers have yet to join.
  std::vector<std::string> absent_workers() const;

  void check_invariants() const;

 private:
  /// Does the work of `settle` for one worker.
  std::int64_t settle(const Worker& worker, TimePoint now);
  std::vector<const Attempt*> booked_on(WorkerId worker) const;
  bool fit(const std::vector<const Attempt*>& attempts, WorkerId worker, const Slice& slice) const;
  void take_slice(const Worker& worker, const Slice& slice, TimePoint now);

  Sessions& sessions_;
  Workers& workers_;
  Allocations& allocations_;
  Resizer& resizer_;

  std::optional<SetSlices> wanted_;
  bool is_settled_ = true;
};

}  // namespace rota::resource
