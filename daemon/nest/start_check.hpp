#pragma once

#include "client/destination.hpp"
#include "daemon/nest/wanted_tree.hpp"

namespace rota::daemon {

/// Says of each child of a deployed tree that does not run why that is. Returns false if one of
/// them cannot start on the present workers, unless there are none at all yet.
bool check_that_children_start(const WantedInstance& wanted, const client::Destination& top);

}  // namespace rota::daemon
