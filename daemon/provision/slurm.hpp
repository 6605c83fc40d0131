#pragma once

#include "core/provision/pool.hpp"

namespace rota::daemon {

/// Slurm's commands, for the jobs of one name. Each throws an `Error` with Slurm's own words.
///
/// A pilot's id is its job's. Where the options name several clusters, whose ids overlap, the
/// cluster's name and a dash come first.
class SlurmPilots {
 public:
  /// `worker` is the command that each allocation runs. It gets `--name PREFIX` and the pilot's id.
  /// Throws `InputError` for options with which the allocations could not be followed.
  SlurmPilots(std::string job_name, const std::vector<std::string>& sbatch_options,
              const std::vector<std::string>& worker, const std::string& prefix);

  /// Those of each cluster, oldest first.
  std::vector<provision::Pilot> list();
  /// Returns the new pilot's id.
  std::string request();
  /// The ids are from `list` or `request`.
  void cancel(const std::vector<std::string>& ids) const;
  /// The batch script, with the `sbatch` command in a comment.
  std::string text() const;

 private:
  struct Job {
    std::string cluster;  ///< Empty for the local one.
    std::string id;
  };

  std::string remember(const Job& job);
  std::string run_on(const std::string& cluster, std::vector<std::string> words) const;

  std::string job_name_;
  std::vector<std::string> sbatch_;
  std::vector<std::string> environment_;
  std::set<std::string> clusters_;  ///< Those named, and those to which `sbatch` has sent a job.
  bool names_several_clusters_;
  std::string script_;
  std::map<std::string, Job> jobs_;  ///< By the pilot's id.
};

}  // namespace rota::daemon
