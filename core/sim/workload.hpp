// A replay is given a `Workload` and returns a `Schedule`. Their times count from 0 on the
// workload's own clock.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::sim {

struct Workload {
  /// A job's category follows from these two, unless it has `--category`.
  struct Program {
    std::string name;
    Words command;
  };
  struct Job {
    std::string name;  ///< The schedule's file calls it this.
    Duration submit{};
    /// A dependency names its job by its number in `jobs`, from 1. That job is submitted earlier.
    Shared<JobOptions> options;
    Duration runtime{};
    std::vector<Duration> runtimes;  ///< If its tasks differ, this has one for each position.
    Shared<Program> program;         ///< This is null if the workload names no programs.

    Duration runtime_of(Position position) const {
      return runtimes.empty() ? runtime : runtimes[position];
    }
  };

  /// A replay keeps a record of each task in memory.
  static constexpr std::size_t most_tasks = 20'000'000;

  std::vector<Job> jobs;  ///< Jobs that are submitted at the same time keep this order.
  std::vector<WorkerInfo> workers;
};

struct Schedule {
  struct Task {
    // Each of these two is `endless` if it did not happen.
    Duration start = endless;
    Duration end = endless;
    // These two give the task's range in `Schedule::seats`.
    std::uint32_t first_seat = 0;
    std::uint32_t seats = 0;
    bool backfilled = false;
  };
  /// Says where a task ran. A task has a seat for each of its GPUs, or without any, for each
  /// worker.
  struct Seat {
    static constexpr std::uint32_t no_gpu = ~0U;
    std::uint32_t worker = 0;  ///< This is an index in `Workload::workers`.
    std::uint32_t gpu = no_gpu;
  };

  std::vector<Task> tasks;  ///< They come job by job, in the workload's order.
  std::vector<Seat> seats;
  /// These runs were preempted, and their work was lost. Each has its index in `tasks`.
  std::vector<std::pair<std::uint32_t, Task>> preempted;
  Duration until = endless;  ///< The replay was cut short at this time, if at all.
};

}  // namespace rota::sim
