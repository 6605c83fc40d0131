#pragma once

#include <optional>
#include <vector>

#include "core/resource/child_terms.hpp"
#include "core/resource/fair_order.hpp"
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

  Lender(ReadyTasks& ready, const Workers& workers, const Allocations& allocations, Leases& leases,
         ChildTerms& terms, News& news)
      : ready_(ready),
        workers_(workers),
        allocations_(allocations),
        leases_(leases),
        terms_(terms),
        news_(news),
        pool_(workers, allocations),
        reclaimer_(workers, allocations, leases, pool_) {}

  /// Says whether the child that made the request may still have that much more.
  bool may_grant(JobId request, const Amounts& size) const;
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
  /// Holds the children that wait for room. Their places are the same in all three lists.
  struct Line {
    std::vector<InstanceId> children;
    std::vector<Claimant> claimants;
    std::vector<std::vector<Request>> requests;  ///< These are the requests of each group.
  };
  struct Offered {
    JobId id{};
    InstanceId child{};
    bool is_in_share = false;
  };

  void form_line();
  std::vector<Turn> order_with_all_room() const;
  bool is_feasible(const Turn& turn) const {
    return line_.claimants[turn.claimant].groups[turn.group].is_feasible;
  }
  const Request& request_of(const Turn& turn) const {
    return line_.requests[turn.claimant][turn.group];
  }
  void choose_seniors(const std::vector<Turn>& turns);
  bool is_on_offer(const std::vector<Turn>& turns) const;
  void offer(const std::vector<Turn>& turns, TimePoint now);
  bool must_yield(InstanceId child, const Tenant& tenant, const std::vector<Turn>& turns) const;
  ParentWait wait_of(InstanceId child, const std::vector<Turn>& turns) const;
  Reclaimer::Caps caps_for_shares(TimePoint now);

  ReadyTasks& ready_;
  const Workers& workers_;
  const Allocations& allocations_;
  Leases& leases_;
  ChildTerms& terms_;
  News& news_;
  Pool pool_;
  Reclaimer reclaimer_;

  Line line_;
  std::vector<Offered> offered_;
  std::uint64_t last_request_ = 0;
  std::uint64_t receipt_ = 0;  ///< The offers stay until the policy has had a pass over them.
  /// These children lead those that borrow, and those that are owed their share.
  std::array<std::optional<InstanceId>, 2> seniors_;
  bool do_own_tasks_wait_ = false;
  /// The policy has yet to hear of all that is owed, so it might lend that room to a borrower.
  bool is_share_missing_from_offers_ = false;
};

}  // namespace rota::resource
