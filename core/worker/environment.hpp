// These functions turn a launch from the instance into the process that a keeper starts.
#pragma once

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
  Words supervisor;    ///< These words begin the command of a job that is a child instance.
  Words rank_starter;  ///< These words begin the command of a job with `--ranks`.
  SoftLimits limits;   ///< The worker's keepers run with these limits.
  GpuVendor gpu_vendor = GpuVendor::nvidia;
  /// Tasks get these variables, which decide what device each GPU's name refers to.
  std::vector<std::string> gpu_numbering;
};

/// Returns the names of those GPUs of the worker, joined by commas.
std::string gpu_names(const WorkerInfo& worker, const DeviceIds& gpus);

/// Describes the process that one rank of an attempt runs: its arguments, variables, files and
/// cores. `start` is the attempt's start on this machine's wall clock, and
/// `time_left` is the time until the worker leaves.
Spawn describe_process(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                       const Welcome& instance, WallTime start, Duration time_left);

}  // namespace rota::worker
