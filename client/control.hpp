// Changes jobs and removes them.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Cancels, holds, releases, retries or updates jobs. After a cancellation it waits a moment,
/// because most tasks die of their TERM at once, and a user expects to find those cancelled.
Done control(Client& client, const Control& request);

/// Purges every job that the request selects, a page at a time, and returns the totals.
Purged purge(Client& client, Purge request);

}  // namespace rota::client
