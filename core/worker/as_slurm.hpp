// The parts of a job from `sbatch` that only its worker can know.
#pragma once

#include "core/messages/working.hpp"

namespace rota::worker {

/// One process of an `srun`.
struct SlurmStep {
  std::uint32_t number = 0;
  std::uint32_t rank = 0;
};

/// What Slurm's commands call a job, or one task of an array, in plain digits. A job's number is
/// its id. A task's is computed from its job and its index, so it never changes and nothing stores
/// it.
std::uint64_t slurm_number(const JobRef& id);
/// The reverse. A number that nothing has is taken as a job's id.
JobRef job_with_slurm_number(std::uint64_t number);

/// Replaces `%j`, `%A`, `%a`, `%N` and their kin, each perhaps with a width, such as `%4a`.
std::string expand_slurm_path(std::string_view pattern, const JobRef& id, const std::string& node,
                              std::optional<SlurmStep> step = {});

std::vector<std::string> slurm_variables(const Launch& launch, const JobRef& id,
                                         const WorkerInfo& worker, const std::string& gpus);

}  // namespace rota::worker
