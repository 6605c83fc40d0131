// The processes that run one actor: for `--split`, or for a child's policy on a worker.
#pragma once

#include <optional>

#include "client/destination.hpp"
#include "core/messages/address.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Runs the policy actor or the resource actor in this process, and returns the exit status. The
/// process ends when the scheduler's process closes the other end of `lifeline`.
int serve_as_actor(Role role, const os::Folder& folder, const os::Fd& lifeline);

/// Runs a child's policy actor on this worker machine, and returns the exit status. The process
/// dials the root as `self`, and ends with that connection.
int serve_as_remote_policy(const client::Destination& root, InstanceId child, WorkerId self);

/// Says whether the status of the policy's process shows a fault in the plugin even on a worker,
/// where the process may end for many other reasons.
bool is_a_crash_or_hang(int status);

/// Describes what the plugin did wrong, given the exit status of the policy's process. Returns
/// nothing if the status does not point to the plugin.
std::optional<std::string> plugin_fault(int status);

}  // namespace rota::daemon
