#pragma once

#include <deque>

#include "core/messages/requests.hpp"

namespace rota::daemon {

/// Sums up tasks into a report's table of jobs.
class JobSummary {
 public:
  static constexpr std::size_t most_jobs = 500;

  explicit JobSummary(WallTime now) : now_(now) {}

  /// The tasks of one job must come one after another.
  void add(const TaskRow& task);

  /// Returns a header, and a row for each of the newest jobs, with the newest first.
  std::vector<std::vector<std::string>> table() const;
  std::size_t left_out() const { return left_out_; }

 private:
  struct Job {
    JobId id{};
    std::string name;
    std::string group;
    JobCounts tasks;
    std::optional<WallTime> start;
    WallTime end{};
    double cpu_seconds = 0;
    double gpu_seconds = 0;
    std::int64_t peak_mem_bytes = 0;
  };

  WallTime now_;
  std::deque<Job> jobs_;
  std::size_t left_out_ = 0;
};

}  // namespace rota::daemon
