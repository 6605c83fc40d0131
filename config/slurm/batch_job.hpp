// Turns the options of `sbatch` and a script into a job.
#pragma once

#include <filesystem>
#include <functional>

#include "config/job/job_options.hpp"
#include "core/model/worker_info.hpp"

namespace rota::config {

struct BatchScript {
  std::string name;  ///< This is the script's path, or a name for a script that has no file.
  std::string text;
  std::vector<std::string> arguments;
};

/// Holds what a batch job needs to know of the submitter's machine and of the instance. The two
/// functions ask the instance, and are called only if an option needs them.
struct BatchContext {
  Submitter submitter;
  std::string host;
  std::string user;
  WallTime now{};
  std::function<std::vector<WorkerInfo>()> workers;
  /// This returns the unfinished jobs of a name, for `--dependency=singleton`.
  std::function<std::vector<JobId>(const std::string&)> unfinished_named;
  /// These are the paths of Rota's stand-ins for Slurm's commands.
  std::vector<std::filesystem::path> stand_ins;
};

/// Makes the job. Of two options that set the same thing, the later one counts. Throws
/// `InputError`.
NewJob make_batch_job(const Options& options, BatchScript script, const BatchContext& context);

}  // namespace rota::config
