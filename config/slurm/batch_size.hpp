#pragma once

#include "config/slurm/batch_environment.hpp"

namespace rota::config {

/// Sets the CPUs, GPUs, memory, disk and time limit that the options of `sbatch` ask for, and the
/// variables that describe them. The request must have its placement rules already. Throws
/// `InputError`.
void set_batch_size(const Options& options, const BatchContext& context, Request& request,
                    BatchEnvironment& environment);

}  // namespace rota::config
