// Reads the workloads of `rota sim`. Every mistake is an `InputError` that names its file and line.
#pragma once

#include <map>
#include <optional>

#include "config/job/job_options.hpp"
#include "config/workloads/cluster.hpp"
#include "core/sim/tree.hpp"
#include "core/sim/workload.hpp"

namespace rota::config {

/// Holds the machines that the user has chosen to replay on. At most one of `procs` and `cluster`
/// is set.
struct Hosts {
  std::optional<std::int64_t> procs;
  std::optional<Cluster> cluster;
  const sim::Tree* tree = nullptr;  ///< If this is set, each job is given one of its instances.

  std::optional<Cluster> chosen() const { return procs ? machine_of(*procs) : cluster; }
};

/// Holds a workload, and what its reader has to say about the file.
struct ReadWorkload {
  sim::Workload workload;
  sim::Destinations destinations;  ///< This is empty without `Hosts::tree`.
  /// This counts the skipped jobs by reason. The key is a phrase that follows the count in a
  /// message.
  std::map<std::string, std::int64_t> skipped;
  Warnings warnings;

  std::int64_t skipped_in_all() const;
};

/// Reads any of the three kinds below, plain or gzipped. It tells the kind by the content.
ReadWorkload read_workload(Source source, const Hosts& hosts);

/// Reads the Standard Workload Format.
ReadWorkload read_swf(const Source& source, const Hosts& hosts);
/// Reads the output of Slurm's `sacct`, also as a spreadsheet has saved it again.
ReadWorkload read_sacct(const Source& saved, const Hosts& hosts);
/// Reads a job file, in which a number in a dependency is a position in that file.
ReadWorkload read_replay_file(Source source, const Hosts& hosts);

}  // namespace rota::config
