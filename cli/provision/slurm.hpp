#pragma once

#include "core/provision/pool.hpp"

namespace rota {

/// Slurm's commands, for the jobs of one name. Each throws an `Error` with Slurm's own words.
class SlurmPilots {
 public:
  /// `worker` is the command that each allocation runs. It gets `--name PREFIX` and the job's id.
  SlurmPilots(std::string job_name, const std::vector<std::string>& sbatch_options,
              const std::vector<std::string>& worker, const std::string& prefix);

  /// Oldest first.
  std::vector<Pilot> list() const;
  /// Returns the new job's id.
  std::string request() const;
  void cancel(const std::vector<std::string>& ids) const;
  /// The batch script, with the `sbatch` command in a comment.
  std::string text() const;

 private:
  std::string run(std::vector<std::string> words, const std::string& input = "") const;

  std::string job_name_;
  std::vector<std::string> sbatch_;
  std::string script_;
  std::vector<std::string> environment_;
};

}  // namespace rota
