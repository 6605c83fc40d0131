// The scheduler's process, which wires an instance's journal, actors, ports and own worker
// together. The parts that it uses are in `instance/`.
#pragma once

#include "daemon/instance/setup.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Runs the instance in this process until it is stopped. The caller must hold the folder's lock.
void serve_as_instance(const os::Folder& folder, const InstanceSetup& setup);

}  // namespace rota::daemon
