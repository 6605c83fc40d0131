// Says what each group has used of an instance.
#pragma once

#include "client/client.hpp"

namespace rota::client {

struct UsageRow {
  std::string group;  ///< This is empty for the jobs of the first release, which had none.
  GroupUse use;
  /// The group has this fraction of all the groups' use. Each is judged by its CPU time or its GPU
  /// time, whichever is the larger part of what the workers have.
  double share = 0;
};

/// Returns a row for each group, with the largest share first. Without `since`, the rows cover the
/// instance's whole life. With it, they are summed from the jobs that have not been purged.
std::vector<UsageRow> read_usage(Client& client, std::optional<WallTime> since);

}  // namespace rota::client
