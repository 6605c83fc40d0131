#pragma once

#include <optional>

#include "core/messages/address.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Runs the policy or the resource actor of `rota start --split` in this process, and returns its
/// exit status. It ends when the lifeline, which the queue's process holds, closes.
int serve_as_actor(Role role, const os::Folder& folder, const os::Fd& lifeline);

/// What the plugin did, if it is to blame that the policy's process ended with this status.
std::optional<std::string> plugin_fault(int status);

}  // namespace rota::daemon
