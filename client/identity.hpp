#pragma once

#include <mutex>

#include "client/destination.hpp"

namespace rota::client {

/// Remembers which instance was first reached at a destination. A new instance in the same place
/// gives the same ids to other jobs. Clients on any number of threads may share this object.
class Identity {
 public:
  explicit Identity(Destination destination) : destination_(std::move(destination)) {}

  /// Says whether the instance that is there now is the first. The first call takes note of it.
  bool is_unchanged();

 private:
  Destination destination_;
  std::mutex mutex_;
  // One of these two identifies the instance.
  os::Fd locks_folder_;
  std::string server_key_;
};

}  // namespace rota::client
