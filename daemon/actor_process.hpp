// The process that runs one actor of an instance that was started with `--split`.
#pragma once

#include <optional>

#include "core/messages/address.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Runs the policy actor or the resource actor in this process, and returns the exit status. The
/// process ends when the scheduler's process closes the other end of `lifeline`.
int serve_as_actor(Role role, const os::Folder& folder, const os::Fd& lifeline);

/// Describes what the plugin did wrong, given the exit status of the policy's process. Returns
/// nothing if the status does not point to the plugin.
std::optional<std::string> plugin_fault(int status);

}  // namespace rota::daemon
