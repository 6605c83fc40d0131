// Lists a tree's workers as an operator sees them, and finds the instance that owns them.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Returns a row with the state `gone` for each of the status's gone workers.
std::vector<WorkerList::Row> gone_workers_in(const Status& status);

/// Lists the instance's workers by name, with those that have gone. A worker is `drained` once no
/// task runs on it at any level, even if children still hold room there.
std::vector<WorkerList::Row> list_workers(Client& client);

/// Names the root of the tree that the destination is in.
Destination root_of(const Destination& destination);

}  // namespace rota::client
