// These functions supply the parts of an `sbatch` job that are known only once it has a worker.
#pragma once

#include "core/messages/working.hpp"

namespace rota::worker {

/// Identifies one process of an `srun`.
struct SlurmStep {
  std::uint32_t number = 0;
  std::uint32_t rank = 0;
};

/// Returns the number by which Slurm's commands know a job, or one task of an array. A job's number
/// is its id. A task's number is computed from its job and its index, so it never changes and
/// nothing has to store it.
std::uint64_t slurm_number(const JobRef& id);
/// Reverses `slurm_number`. A number that `slurm_number` never returns is taken as a job's id.
JobRef job_with_slurm_number(std::uint64_t number);

/// Replaces Slurm's placeholders, such as `%j`, `%A` and `%N`. Each may have a width, as in `%4a`.
std::string expand_slurm_path(std::string_view pattern, const JobRef& id, const std::string& node,
                              std::optional<SlurmStep> step = {});

/// Returns the `SLURM_` variables that depend on the attempt or the worker, as `NAME=VALUE`.
std::vector<std::string> slurm_variables(const Launch& launch, const JobRef& id,
                                         const WorkerInfo& worker, const std::string& gpus,
                                         WallTime start);

/// Returns the names and values of those variables that tell the job's start and end. A keeper sets
/// them anew for a successor, whose start the worker cannot know.
std::array<std::pair<const char*, std::string>, 2> slurm_times(WallTime start, Duration limit);

}  // namespace rota::worker
