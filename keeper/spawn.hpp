#pragma once

#include <array>
#include <optional>

#include "core/messages/launching.hpp"
#include "keeper/gpu_locks.hpp"
#include "keeper/job_folder.hpp"
#include "keeper/memory_watch.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// Holds the keeper's side of a task's standard streams.
struct TaskPipes {
  os::Fd input;  ///< It is empty unless the task takes input.
  /// The pipe of a stream that goes to a file is empty. The keeper keeps the write ends open, so
  /// that an exit wakes it once and not three times.
  std::array<os::Pipe, 2> output;
};

/// Holds a task's first process, and what must stay open while the task runs.
struct SpawnedProcess {
  pid_t pid = 0;
  TaskPipes pipes;
  os::Fd error_file;
  os::Fd interpreter_socket;  ///< It is empty unless the task is a call.
  os::Fd script;              ///< The task reaches this file through `/proc`.
  std::optional<GpuLocks> gpus;
  std::optional<Result> failure;  ///< It is set if the process could not be started.
};

/// Starts the process in a process group of its own, and in the control group of `memory` if that
/// has one. The calling process must have only one thread. A Slurm job gets `job_folder`, which is
/// made if it is not set.
SpawnedProcess spawn_task(const Spawn& spawn, const std::string& result_path, MemoryWatch& memory,
                          std::optional<JobFolder>& job_folder);

/// Moves all the processes of this keeper's task to those CPUs. If the task is a child instance,
/// that child's tasks are left to their own keepers.
void move_task(const std::vector<std::uint32_t>& cpus);

}  // namespace rota::keeper
