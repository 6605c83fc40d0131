#pragma once

#include "core/messages/launching.hpp"
#include "core/messages/working.hpp"

namespace rota::worker {

/// A worker's machine, as detection and its options describe it.
struct Hardware {
  WorkerInfo info;

  std::string cgroup;  ///< The folder in which groups with a memory limit can be made, if any.
  Duration lifetime =
      endless;  ///< After which it leaves, and so does it after being idle this long:
  Duration idle_timeout = endless;
  Words supervisor;    ///< The beginning of the command for a job that is an instance.
  Words rank_starter;  ///< And for one with `--ranks`.
  SoftLimits limits;   ///< Those with which its keepers run.
  GpuVendor gpu_vendor = GpuVendor::nvidia;
  std::vector<std::string> gpu_numbering;  ///< Variables that give its GPUs' names their meaning.
};

/// The names of those GPUs of the worker, joined by commas.
std::string gpu_names(const WorkerInfo& worker, const DeviceIds& gpus);

/// The process that one rank of an attempt runs: arguments, variables, files and cores. `time_left`
/// is the worker's.
Spawn describe_process(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                       const Welcome& instance, Duration time_left);

}  // namespace rota::worker
