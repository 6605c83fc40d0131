// What a replay is given, and what it gives back. Times count from 0 on the workload's own clock.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::sim {

struct Workload {
  struct Job {
    std::string name;  ///< As the schedule calls it.
    Duration submit{};
    /// A dependency's id is a place in `jobs`, from 1, of a job that is submitted before this one.
    Shared<JobOptions> options;
    Duration runtime{};
    std::vector<Duration> runtimes;  ///< By position, if its tasks differ.

    Duration runtime_of(Position position) const {
      return runtimes.empty() ? runtime : runtimes[position];
    }
  };

  /// A replay keeps a record of each task in memory.
  static constexpr std::size_t most_tasks = 20'000'000;

  std::vector<Job> jobs;  ///< Those submitted at the same time keep this order.
  std::vector<WorkerInfo> workers;
};

struct Schedule {
  struct Task {
    Duration start = endless;  ///< `endless` for what did not happen, like `end`.
    Duration end = endless;
    std::uint32_t first_seat = 0;
    std::uint32_t seats = 0;
    bool backfilled = false;
  };
  /// A worker that a task ran on, or one more GPU of that worker.
  struct Seat {
    static constexpr std::uint32_t no_gpu = ~0U;
    std::uint32_t worker = 0;  ///< Its place in the workload's workers.
    std::uint32_t gpu = no_gpu;
  };

  std::vector<Task> tasks;  ///< Job by job, in the workload's order.
  std::vector<Seat> seats;
  Duration until = endless;  ///< When the replay was cut short, if it was.
};

}  // namespace rota::sim
