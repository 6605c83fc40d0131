// From the options of `sbatch` to a job.
#pragma once

#include <filesystem>
#include <functional>

#include "config/job/job_options.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

struct BatchScript {
  std::string name;  ///< Its path, or what stands for that.
  std::string text;
  std::vector<std::string> arguments;
};

/// What the submitter's machine and the instance know. The functions are called only if needed.
struct BatchContext {
  Submitter submitter;
  std::string host;
  std::string user;
  TimePoint now{};
  std::function<std::vector<WorkerInfo>()> workers;
  std::function<std::vector<JobId>(const std::string&)> unfinished_named;
  std::vector<std::filesystem::path> stand_ins;  ///< For Slurm's commands.
};

/// Of two options for one thing, the later counts. Throws `InputError`.
NewJob make_batch_job(const Options& options, BatchScript script, const BatchContext& context);

}  // namespace rota::config
