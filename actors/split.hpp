#pragma once

#include "core/messages/address.hpp"
#include "transport/folder.hpp"

namespace rota {

/// Runs the policy or the resource actor of `rota start --split` in this process. It ends when the
/// lifeline, which the queue's process holds, closes.
void serve_as_actor(Role role, const Folder& folder, const Fd& lifeline);

}  // namespace rota
