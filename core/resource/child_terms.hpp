#pragma once

#include <map>
#include <set>

#include "core/resource/leases.hpp"

namespace rota::resource {

/// Tells each child which leases it has and how it may use them. So a drain, a lost worker and a
/// new time limit reach every level of the tree.
/// Invariant: a child's latest terms are sent again and again until it has confirmed them.
class ChildTerms {
 public:
  /// Holds what the `Lender` asks of an elastic child.
  struct Demands {
    bool must_yield = false;
    ParentWait wait = ParentWait::none;
    std::map<AttemptId, LeaseCap> caps;

    bool operator==(const Demands&) const = default;
  };

  ChildTerms(const Sessions& sessions, const Workers& workers, const Allocations& allocations,
             const Leases& leases)
      : sessions_(sessions), workers_(workers), allocations_(allocations), leases_(leases) {}

  void on_confirmed(InstanceId child, std::uint64_t serial);
  void set_demands(InstanceId child, Demands demands);
  /// Sends the terms that are new or unconfirmed, and returns when to call it again. `changed` has
  /// the children whose leases have changed.
  TimePoint send(const std::set<InstanceId>& changed, TimePoint now, Outbox& out);
  /// Returns whether every child that may start tasks knows the present state of its leases.
  bool are_all_confirmed() const;

 private:
  struct Sent {
    Demands demands;
    /// Here each `time_left` counts from the clock's origin, so that it does not change by itself.
    std::vector<LeaseState> leases;
    LeaseTerms terms;
    std::uint64_t serial_of_leases = 0;  ///< The list was new in the terms with this serial.
    std::uint64_t confirmed = 0;
    bool is_listening = false;  ///< The child has sent a `LeaseNeed`.
    bool must_list = true;
    TimePoint due{};
  };

  std::vector<LeaseState> list_leases(InstanceId child, const Tenant& tenant,
                                      const Demands& demands) const;
  void review(InstanceId child, const Tenant& tenant, Sent& sent);

  const Sessions& sessions_;
  const Workers& workers_;
  const Allocations& allocations_;
  const Leases& leases_;

  std::map<InstanceId, Sent> sent_;
  std::set<InstanceId> to_review_;
  std::set<InstanceId> unconfirmed_;
  std::uint64_t workers_revision_ = 0;
};

}  // namespace rota::resource
