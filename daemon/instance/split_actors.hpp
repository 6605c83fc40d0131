#pragma once

#include <map>
#include <string>

#include <vector>
#include "os/folder.hpp"
#include "os/process.hpp"

namespace rota::daemon {

/// Owns the processes that run the policy actor and the resource actor under `--split`, or a
/// child's policy that has a user's plugin. They end with this object, or with this process.
class SplitActors {
 public:
  void start(const os::Folder& folder, const std::vector<std::string>& roles);
  /// Returns the exit status of each process that has ended, by the name of its role.
  std::map<std::string, int> ended();

 private:
  os::Pipe lifeline_;
  std::map<std::string, os::Child> processes_;
};

}  // namespace rota::daemon
