#pragma once

#include <array>
#include <optional>

#include "core/messages/launching.hpp"
#include "keeper/gpu_locks.hpp"
#include "keeper/memory_watch.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// A task's first process, and this side of its pipes.
struct Spawned {
  pid_t pid = 0;
  os::Fd input;  ///< Empty unless the task takes input.
  std::array<os::Pipe, 2>
      output;  ///< Empty for a stream that goes to a file. The write ends stay
               ///< open, so that an exit wakes the keeper once, not three times.
  os::Fd error_file;
  // The task reaches these through this process's entry in `/proc`.
  os::Fd script;
  os::Fd steps;  ///< Where a script's `srun` commands share out its CPUs.
  std::optional<GpuLocks> gpus;
  std::optional<Result> failure;  ///< If it could not be started.
};

/// Starts the process in a process group of its own. For a process with one thread.
/// The process joins the control group of `memory`, if that has one.
Spawned spawn_task(const Spawn& spawn, MemoryWatch& memory);

/// Moves all that this keeper's task has started to those CPUs. The tasks of a child are left to
/// their own keepers.
void move_task(const std::vector<std::uint32_t>& cpus);

}  // namespace rota::keeper
