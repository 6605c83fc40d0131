#pragma once

#include <optional>
#include <vector>

#include "core/resource/fair_order.hpp"
#include "core/resource/leases.hpp"
#include "core/resource/pool.hpp"

namespace rota::resource {

/// Holds the elastic children that wait for room, as `fair_order` sees them.
/// Invariant: a child has the same place in all three lists, and the children are in order.
struct WaitingLine {
  std::vector<InstanceId> children;
  std::vector<Claimant> claimants;
  std::vector<std::vector<Request>> requests;  ///< These are the requests of each group.
  /// The shares leave this much of the open workers, as far as the children use them or want to.
  Amounts outside_shares;
  Amounts lent;  ///< The elastic children hold this much.

  static WaitingLine of(const std::map<InstanceId, Tenant>& tenants, Pool& pool);

  std::optional<std::size_t> place_of(InstanceId child) const;
  InstanceId child_of(const Turn& turn) const { return children[turn.claimant]; }
  const Request& request_of(const Turn& turn) const { return requests[turn.claimant][turn.group]; }
  bool is_feasible(const Turn& turn) const {
    return claimants[turn.claimant].groups[turn.group].is_feasible;
  }
};

}  // namespace rota::resource
