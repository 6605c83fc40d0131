#pragma once

#include <optional>
#include <string>

#include "core/model/child.hpp"

namespace rota::inline messages {

/// Holds what the queue's process knows of itself.
struct Site {
  std::string folder;
  std::string host;
  std::int32_t pid = 0;
  std::string listen;
  bool split = false;
  std::string metrics;
  std::string path = "/";
  std::optional<ChildSize> size;  ///< This is set in a child.
  InstanceId instance = root_instance;
  InstanceId parent{};
  JobId job{};  ///< A child is this job of its parent.
  bool has_command = false;
  std::string version;        ///< The scheduler is of this release of Rota.
  std::string policy_worker;  ///< This is empty unless the policy actor runs on a worker.

  bool is_child() const { return size.has_value(); }
  bool is_elastic() const { return size && size->elasticity; }

  ROTA_FIELDS(folder, host, pid, listen, split, metrics, path, size, instance, parent, job,
              has_command, version, policy_worker)
};

}  // namespace rota::inline messages
