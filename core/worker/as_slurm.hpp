// The parts of a job from `sbatch` that only its worker can know.
#pragma once

#include "core/messages/working.hpp"

namespace rota {

/// Replaces `%j`, `%A`, `%a`, `%N` and their kin, each perhaps with a width, such as `%4a`.
std::string expand_slurm_path(std::string_view pattern, const JobRef& id, const std::string& node);

std::vector<std::string> slurm_variables(const Attempt& attempt, const JobRef& id,
                                         const std::string& node, const std::string& gpus);

}  // namespace rota
