// Which GPUs this process may use. It reads files and variables, and loads no vendor's library.
#pragma once

#include "config/worker_options.hpp"
#include "core/messages/launching.hpp"

namespace rota::actors {

struct VisibleGpu {
  std::string name;    ///< As a task's variable names it.
  std::string device;  ///< The same for this GPU in every process, whatever that one can see.
};

struct VisibleGpus {
  GpuVendor vendor = GpuVendor::nvidia;
  std::vector<VisibleGpu> gpus;
  /// What limits them, such as `CUDA_VISIBLE_DEVICES`. Empty if nothing speaks of any GPU.
  std::string source;
  /// This process's variables that decide how GPUs are numbered, as `NAME=VALUE`.
  std::vector<std::string> numbering;
};

VisibleGpus find_visible_gpus();

/// Throws `InputError` if `--gpus` would hand out a GPU that is hidden or missing. Where nothing
/// speaks of any GPU, the user may declare some.
void check_declared_gpus(const config::Declared& declared);

/// The GPUs that a value of CUDA_VISIBLE_DEVICES, or of its kin, leaves visible.
std::vector<std::string> parse_visible_gpus(std::string_view list);

}  // namespace rota::actors
