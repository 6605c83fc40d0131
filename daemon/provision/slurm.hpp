#pragma once

#include "core/provision/pool.hpp"

namespace rota::daemon {

/// Submits, lists and cancels the Slurm jobs of one pool, which all have the same name. Each such
/// job runs one worker, and is called a pilot. A command that fails throws an `Error` with Slurm's
/// own words.
///
/// A pilot's id is the id of its job. If the options name several clusters, whose ids overlap, the
/// cluster's name and a dash come first.
class SlurmPilots {
 public:
  /// `worker` is the command that each allocation runs. The worker's name is `prefix` followed by
  /// the pilot's id. Throws `InputError` for options with which the allocations could not be
  /// followed.
  SlurmPilots(std::string job_name, const std::vector<std::string>& sbatch_options,
              const std::vector<std::string>& worker, const std::string& prefix);

  /// Returns the pilots of one cluster after another, each cluster's oldest first.
  std::vector<provision::Pilot> list();
  /// Submits one more pilot, and returns its id.
  std::string request();
  /// Cancels pilots whose ids came from the latest `list`, or from a `request` since.
  void cancel(const std::vector<std::string>& ids) const;
  /// Returns the batch script, with the `sbatch` command in a comment.
  std::string text() const;

 private:
  struct Job {
    std::string cluster;  ///< This is empty for the local cluster.
    std::string id;
  };

  /// Records the job, and returns its pilot's id.
  std::string remember(const Job& job);
  std::string run_on(const std::string& cluster, std::vector<std::string> words) const;

  std::string job_name_;
  std::vector<std::string> sbatch_;
  std::vector<std::string> environment_;
  /// These are the clusters that the user has named, and those to which `sbatch` has sent a job.
  std::set<std::string> clusters_;
  bool names_several_clusters_;
  std::string script_;
  std::map<std::string, Job> jobs_;  ///< The key is the pilot's id.
};

}  // namespace rota::daemon
