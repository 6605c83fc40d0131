#pragma once

#include "core/resource/reclaimer.hpp"
#include "core/resource/slices.hpp"

namespace rota::resource {

/// Stops an elastic child's tasks when its parent reclaims their room. Until `--reclaim-after` has
/// passed, that touches only the preemptible ones. The others are called *firm*.
/// Invariant: the same state gives the same choice, so no further task is stopped while the first
/// ones end.
class Evictor {
 public:
  Evictor(const Workers& workers, Allocations& allocations, Attempts& attempts,
          const Leases& leases, const Slices& slices)
      : workers_(workers),
        allocations_(allocations),
        attempts_(attempts),
        leases_(leases),
        slices_(slices) {}

  /// Stops the tasks whose room is reclaimed. Returns the most that this child's own children may
  /// keep of their leases.
  Reclaimer::Caps clear_reclaimed_room(TimePoint now);
  /// Returns what the firm tasks hold of each lease on which any preemptible one has run, here or
  /// in a descendant.
  std::map<AttemptId, Resources> firm_room() const;

 private:
  void clear(WorkerId worker, const LeaseCap& cap, Reclaimer::Caps& caps, TimePoint now);

  const Workers& workers_;
  Allocations& allocations_;
  Attempts& attempts_;
  const Leases& leases_;
  const Slices& slices_;
};

}  // namespace rota::resource
