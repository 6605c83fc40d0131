// Compares what an instance has promised its children with what it has.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Returns what a child is promised: its share, or all that a fixed child holds.
Amounts promised_to(const ChildSize& size);

/// Returns all that the instance could give its children. That is nothing while it awaits workers.
Amounts room_for_children(const Site& site, const WorkerList& workers);

/// Warns if the shares, and the fixed children that run, add up to more than the instance has.
void warn_if_shares_do_not_fit(Client& parent, const Warn& warn);

}  // namespace rota::client
