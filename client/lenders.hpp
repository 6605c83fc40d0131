// Finds the workers from which an elastic child's room comes in the end. The child itself knows
// only those on which it has a lease.
#pragma once

#include "client/client.hpp"

namespace rota::client {

class Lenders {
 public:
  /// Asks the ancestors of the child at `path`, which `child` names. Returns nothing if they cannot
  /// be asked, as when the user's key does not reach that far.
  static std::optional<Lenders> find(Destination child, const std::string& path);

  /// Says what the task lacks. The text is empty if these workers could hold it.
  std::string describe_misfit(Request request) const;

 private:
  WorkerList workers_;
  std::int64_t mem_overcommit_milli_ = whole;
  std::vector<std::string> tolerated_;  ///< The children on the way tolerate these taints.
};

}  // namespace rota::client
