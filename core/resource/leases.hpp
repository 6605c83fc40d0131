#pragma once

#include <map>
#include <vector>

#include "core/resource/attempts.hpp"

namespace rota::resource {

/// Holds what the resource actor knows of a child whose scheduler runs.
struct Tenant {
  ChildRow row;
  LeaseNeed need;
  Amounts held;  ///< For an elastic child, this is the sum of its leases.
  /// The child gets no more room meanwhile, since it can have only one slice of each worker.
  bool has_ending_lease = false;

  /// Says whether the child is elastic and may have leases now.
  bool borrows() const { return row.borrows_until.has_value(); }
  const Elasticity& terms() const { return *row.nesting->elasticity; }
};

/// Knows the children, and grows and shrinks the leases of the elastic ones. An elastic child has
/// one allocation on each worker, which is the sum of all that it has been granted there and has
/// not given back. No journal has these leases. Their workers list them for a new scheduler.
/// Invariant: a lease is booked before its worker hears of a grant, and is freed only after the
/// worker has said that the child gave it back.
class Leases {
 public:
  Leases(Sessions& sessions, Workers& workers, Allocations& allocations, Attempts& attempts,
         News& news)
      : sessions_(sessions),
        workers_(workers),
        allocations_(allocations),
        attempts_(attempts),
        news_(news) {}

  void begin(std::uint64_t epoch) { last_lease_ = raw(attempt_id(epoch, first_lease_counter)); }
  void on_children(Children&& children);
  /// Returns false if the child is not known.
  bool on_need(InstanceId child, LeaseNeed&& need);

  /// Adds room that has been checked to the child's lease on the part's worker.
  void grant(InstanceId child, const Resources& amounts, const Part& part, TimePoint now);
  void on_given_back(WorkerId worker, AttemptId lease, const Slice& slice, TimePoint now);
  /// Takes the size of a lease from its worker's `Hello`, since a grant may have been lost.
  void on_listed(Allocation& lease, const Attempt& listed, TimePoint now);

  /// Ends the leases of the children that may have none, and tells the queue who has any. Returns
  /// the children whose leases have changed since the last call.
  std::set<InstanceId> advance(TimePoint now);

  const std::map<InstanceId, Tenant>& tenants() const { return tenants_; }
  bool has_borrowers() const { return !borrowers_.empty(); }
  /// Returns null unless the child has an elastic lease on that worker which is not ending.
  Allocation* find(InstanceId child, WorkerId worker) const;
  /// Returns how much of an elastic lease its child could give back by stopping preemptible tasks.
  Resources preemptible_part_of(const Attempt& lease) const;

 private:
  /// The policy counts its attempts from 0 and the queue from half way, so this is above both.
  static constexpr std::uint64_t first_lease_counter = std::uint64_t{7} << 37U;

  void change(Allocation& lease, const Slice& slice, std::int64_t sign, TimePoint now);
  void review(InstanceId child, TimePoint now);
  /// Tells the workers of the child's ending leases that the child has no scheduler.
  void tell_of_orphans(InstanceId child);

  Sessions& sessions_;
  Workers& workers_;
  Allocations& allocations_;
  Attempts& attempts_;
  News& news_;

  std::map<InstanceId, Tenant> tenants_;
  std::vector<InstanceId> former_tenants_;  ///< These have yet to be reviewed.
  std::uint64_t last_lease_ = 0;
  bool knows_children_ = false;
  bool has_queue_recovered_ = false;
  bool have_children_changed_ = false;
  std::map<InstanceId, JobId> borrowers_;  ///< These children have elastic leases, or may get some.
  bool must_report_borrowers_ = true;
};

}  // namespace rota::resource
