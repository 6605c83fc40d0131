// The step that `rota resize` and `rota deploy` share.
#pragma once

#include "client/client.hpp"

namespace rota::cli {

/// Resizes the child at `path`, whose parent is at `where`, and says what it has to wait for.
/// Returns the child once it has the new size. Unless `waits`, it also returns as soon as the child
/// is found to be draining, or does not answer.
ChildRow resize_child(const client::Destination& where, const std::string& path, JobId child,
                      const Request& size, bool waits);

}  // namespace rota::cli
