// The workloads of `rota sim`. Every mistake is an `InputError` that names its file and line.
#pragma once

#include <map>
#include <optional>

#include "config/job/job_options.hpp"
#include "config/workloads/cluster.hpp"
#include "core/sim/workload.hpp"

namespace rota::config {

/// What the user says to replay on: at most one of these.
struct Hosts {
  std::optional<std::int64_t> procs;
  std::optional<Cluster> cluster;

  std::optional<Cluster> chosen() const { return procs ? machine_of(*procs) : cluster; }
};

struct ReadWorkload {
  sim::Workload workload;
  std::map<std::string, std::int64_t> skipped;  ///< By a phrase that follows the count.
  Warnings warnings;

  std::int64_t skipped_in_all() const;
};

/// Any of the three kinds below, plain or gzipped. It is told by the contents.
ReadWorkload read_workload(Source source, const Hosts& hosts);

/// The Standard Workload Format.
ReadWorkload read_swf(const Source& source, const Hosts& hosts);
/// The line near the top that names a job id among its columns.
std::optional<std::string_view> find_sacct_header(const Source& source);
/// The output of Slurm's `sacct --parsable2`, also as a spreadsheet has saved it again.
ReadWorkload read_sacct(const Source& saved, const Hosts& hosts);
/// A job file, whose dependencies are positions in that file.
ReadWorkload read_replay_file(Source source, const Hosts& hosts);

/// Builds a workload from an instance's tasks, which must come in the order of their ids.
class HistoryReader {
 public:
  void add(const TaskRow& task);
  ReadWorkload finish(Cluster cluster);

 private:
  struct Past {
    JobId id{};
    TimePoint submitted{};
    Shared<JobOptions> options;
    Indices ran;
    std::vector<Duration> runtimes;
  };

  std::vector<Past> jobs_;
  ReadWorkload result_;
};

}  // namespace rota::config
