// These functions turn a launch from the instance into the process that a keeper starts.
#pragma once

#include <optional>

#include "core/messages/launching.hpp"
#include "core/messages/working.hpp"

namespace rota::worker {

/// Describes a worker's machine, as detection and the worker's options have found it.
struct Hardware {
  WorkerInfo info;

  /// Keepers may make control groups with a memory limit in this folder. It may be empty.
  std::string cgroup;
  Duration lifetime = endless;      ///< The worker leaves when it has existed for this long.
  Duration idle_timeout = endless;  ///< The worker leaves when it has been idle for this long.
  Words supervisor;                 ///< These words come before a child's command.
  Words rank_starter;               ///< These words begin the command of a job with `--ranks`.
  Words step_server;  ///< This command runs the steps of a Slurm job on a node without its script.
  Words terminal_host;  ///< This command gives a terminal to the command that follows it.
  std::string workdir;
  std::string interpreter_script;  ///< A Python runs this script to serve calls.
  /// This describes the process of a child's policy actor, but for the end of its command.
  Shared<Spawn> policy_process;
  SoftLimits limits;  ///< The worker's keepers run with these limits.
  GpuVendor gpu_vendor = GpuVendor::nvidia;
  /// Tasks get these variables, which decide what device each GPU's name refers to.
  std::vector<std::string> gpu_numbering;
  Shared<GpuDeviceFiles> gpu_files;  ///< It is null unless the worker confines GPUs.
  /// Tasks reach their instance with this access file. It is empty if they use its folder.
  std::string access_file;

  // These differ between a worker and each of its slices.
  InstanceId instance = root_instance;
  std::uint32_t successor_queue = 0;
  std::optional<Slice> slice;
  Confine bounds;  ///< These CPUs and this memory bound each task that has none of its own.
};

/// Returns the CPUs and the memory that an attempt may use on this worker. For a lease, they bound
/// each task on its slice.
Confine bounds_of(const Attempt& attempt, const Hardware& hardware);

/// Describes the process that one rank of an attempt runs: its arguments, variables, files and
/// cores. `start` is the attempt's start on this machine's wall clock.
Spawn describe_process(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                       const Welcome& instance, WallTime start);

}  // namespace rota::worker
