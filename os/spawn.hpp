// Makes the process of a `Child`, in the way that the C library allows.
#pragma once

#include <sys/types.h>

#include <vector>

namespace rota::os {

struct SpawnPlan {
  char* const* arguments = nullptr;  ///< The first is a path.
  char* const* variables = nullptr;
  /// These become the descriptors from 0 on, and -1 gives /dev/null. Each of them is above every
  /// number that they become.
  std::vector<int> sources;
  const char* cwd = nullptr;  ///< If this is null, the process stays in the caller's folder.
};

/// Starts a process in a session of its own, with default signal handling and no descriptors but
/// those of the plan. Returns 0 once it runs the program, or else the number of the error.
int spawn_process(const SpawnPlan& plan, pid_t& process);

}  // namespace rota::os
