#pragma once

#include <map>
#include <vector>

#include "core/resource/leases.hpp"
#include "core/resource/pool.hpp"

namespace rota::resource {

/// Chooses the leases from which borrowers must clear their tasks, so that a child gets its share.
/// It takes the room of preemptible tasks at once, and any other once `--reclaim-after` has passed.
/// Invariant: a borrower is asked for no more than it holds beyond its own share, and only where
/// that makes room for a task.
class Reclaimer {
 public:
  /// Describes tasks that are within a child's share and have no room.
  struct Claim {
    InstanceId child{};
    Request request;
    std::int64_t count = 0;
  };
  /// Gives the most that each lease may keep.
  using Caps = std::map<AttemptId, LeaseCap>;

  Reclaimer(const Workers& workers, const Allocations& allocations, const Leases& leases,
            const Pool& pool)
      : workers_(workers), allocations_(allocations), leases_(leases), pool_(pool) {}

  /// The same state gives the same answer, so no further tasks are stopped while the first end.
  Caps choose(const std::vector<Claim>& claims, TimePoint now);
  /// Returns when the next wait becomes too long.
  TimePoint next_deadline() const { return next_deadline_; }

 private:
  /// Holds what the claims so far have left.
  struct Plan {
    Caps caps;
    std::map<WorkerId, Resources> free;
    std::map<InstanceId, Amounts> held;
  };

  /// Says whether either child's `reclaim-after` has passed.
  bool is_overdue(InstanceId owner, const Tenant& borrower, TimePoint now);
  /// Adds room for one node of a task on the worker to the plan, unless that is impossible.
  bool make_room(const Claim& claim, WorkerId worker, Plan& plan, TimePoint now);

  const Workers& workers_;
  const Allocations& allocations_;
  const Leases& leases_;
  const Pool& pool_;

  std::map<InstanceId, TimePoint> short_since_;  ///< These children have been below their share.
  TimePoint next_deadline_ = never;
};

}  // namespace rota::resource
