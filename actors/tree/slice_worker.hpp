// Starts a child's worker on its *slice*, which is the part of one of the parent's workers that the
// child's job holds.
#pragma once

#include "actors/tree/supervisor.hpp"
#include "os/process.hpp"

namespace rota::actors {

/// Starts the worker. `instance_option` is the `--dir` or `--access` that leads it to the child.
os::Child start_slice_worker(const SupervisorSetup& setup, const std::string& instance_option,
                             const Path& log);

/// Writes the child's access file, with an address that works from this machine.
void write_child_access(const ChildAccess& child, const client::Destination& parent,
                        const Path& file);

}  // namespace rota::actors
