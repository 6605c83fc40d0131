#pragma once

#include "config/workloads/programs.hpp"
#include "config/workloads/workloads.hpp"

namespace rota::config {

/// Builds a workload from the tasks that have ended in an instance, with their measured run times.
class HistoryReader {
 public:
  /// Takes the next task. The tasks must come in the order of their ids, with their commands.
  void add(const TaskRow& task);
  ReadWorkload finish(Cluster cluster);

 private:
  struct PastJob {
    JobId id{};
    WallTime submitted{};
    Shared<JobOptions> options;
    Shared<sim::Workload::Program> program;
    Indices ran;  ///< These are the indices of the tasks that are replayed.
    std::vector<Duration> runtimes;
  };

  std::vector<PastJob> jobs_;
  Programs programs_;
  ReadWorkload result_;
};

}  // namespace rota::config
