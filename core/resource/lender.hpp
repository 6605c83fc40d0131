#pragma once

#include <optional>
#include <vector>

#include "core/resource/child_terms.hpp"
#include "core/resource/precedence.hpp"
#include "core/resource/reclaimer.hpp"

namespace rota::resource {

/// Decides which elastic child gets room next, and which must give room back.
///
/// It turns the children's waiting tasks into *requests for leases*, in the order that `fair_order`
/// gives. The policy places those as it would any job, so every preset applies. A child keeps the
/// room that one of its tasks frees and uses it again, unless it has been told to *yield*.
///
/// Invariant: while a child waits for room that it is owed, every other child yields.
class Lender {
 public:
  /// Says what this instance's own parent asks of it.
  struct FromAbove {
    bool must_yield = false;
    Reclaimer::Caps caps;  ///< The children must cut these leases down, for that parent's sake.

    bool operator==(const FromAbove&) const = default;
  };

  Lender(ReadyTasks& ready, const MissingParts& missing_parts, const Workers& workers,
         const Allocations& allocations, Leases& leases, ChildTerms& terms, News& news)
      : ready_(ready),
        missing_parts_(missing_parts),
        workers_(workers),
        allocations_(allocations),
        leases_(leases),
        terms_(terms),
        news_(news),
        pool_(workers, allocations),
        reclaimer_(workers, allocations, leases, pool_),
        offers_(ready, news) {}

  /// Says whether the child that made the request may still have that much more.
  bool may_grant(JobId request, const Amounts& size) const;
  /// Cuts down the memory that the policy has guessed for a lease, to what the child may still
  /// have.
  void cut_to_limit(JobId request, Footprint& granted) const;
  /// Adds a placement that has passed its checks to the child's leases.
  void grant(const Proposal::Placement& placement, const Resources& each, TimePoint now);

  /// Brings the policy's requests and the children's terms up to date. Returns when to call it
  /// again.
  TimePoint advance(const FromAbove& above, TimePoint now);

  /// Holds what the children would take if all the room were there.
  struct Wanted {
    std::vector<WaitingTasks> owed;  ///< These tasks are within their children's shares.
    std::vector<WaitingTasks> borrowed;
  };
  Wanted wanted() const;

 private:
  /// Returns null unless the child may have leases now.
  const Tenant* find_borrower(InstanceId child) const;
  /// Finds out whether tasks of this instance's own wait, and whether room is to gather for the
  /// first.
  void review_own_tasks();
  RoomPlan plan_room() const;
  /// Returns the order for the room that is free now, and uses that room up.
  std::vector<Turn> order(RoomPlan& room) const;
  std::vector<LeaseOffers::Wish> wishes_for(const std::vector<Turn>& turns,
                                            const RoomPlan& plan) const;
  bool must_yield(InstanceId child, const Tenant& tenant, const std::vector<Turn>& turns) const;
  ParentWait wait_of(InstanceId child, const std::vector<Turn>& turns) const;
  Reclaimer::Caps caps_for_shares(TimePoint now);

  ReadyTasks& ready_;
  const MissingParts& missing_parts_;
  const Workers& workers_;
  const Allocations& allocations_;
  Leases& leases_;
  ChildTerms& terms_;
  News& news_;
  Pool pool_;
  Reclaimer reclaimer_;

  LeaseOffers offers_;

  Precedence precedence_;

  WaitingLine line_;
  bool do_own_tasks_wait_ = false;
  std::optional<Request> own_gathering_;
};

}  // namespace rota::resource
