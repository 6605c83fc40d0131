// Finds the instances of this user, and stops one.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Describes an instance as its folder shows it.
struct InstanceRow {
  std::string name;
  std::string folder;
  std::string host;
  std::string state;  ///< It is `running`, `stopped`, `crashed` or `elsewhere`.
  std::optional<int> pid;
};

/// Lists the instances in the default folders, and the one in the folder that `named` names.
std::vector<InstanceRow> list_instances(const Destination& named);

/// Stops the instance whose status that is. Returns once a child's job has ended, or once a local
/// instance has let go of its folder, so that it can be started again at once.
void stop_instance(Client& client, const Status& status, StopMode mode, const Warn& warn);

}  // namespace rota::client
