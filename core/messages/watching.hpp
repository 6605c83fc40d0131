// A live view asks for these, over and over. The answers come from the actors' memory, and their
// size follows what the screen can show, and not what the instance holds.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::inline messages {

struct GetOverview {
  static constexpr std::uint32_t largest_count = 10'000;

  std::uint32_t most_jobs = 0;   ///< This bounds the jobs that run, and also those that only wait.
  std::uint32_t most_tasks = 0;  ///< This bounds the running tasks that are listed of each sweep.
  /// Each of these sweeps has another bound on its tasks.
  std::map<JobId, std::uint32_t> opened;

  bool is_sound() const {
    return most_jobs <= largest_count && most_tasks <= largest_count &&
           std::ranges::all_of(opened, [](const auto& one) { return one.second <= largest_count; });
  }
  ROTA_FIELDS(most_jobs, most_tasks, opened)
};

/// Describes the first unfinished jobs. Those that run come first.
struct Overview {
  struct Job {
    TaskRow row;  ///< The row of a sweep is folded. A task's row has only its running attempt.
    std::vector<TaskRow> running;
    ROTA_FIELDS(row, running)
  };
  std::vector<Job> jobs;
  bool has_more = false;
  ROTA_FIELDS(jobs, has_more)
};

struct GetLoad {
  std::uint32_t first_worker = 0;  ///< The workers are in the order of their names.
  std::uint32_t most_workers = 0;
  std::vector<AttemptId> attempts;
  ROTA_FIELDS(first_worker, most_workers, attempts)
};

/// Says how much of the workers is allocated, and what tasks really use.
struct Load {
  struct Gpu {
    std::uint32_t id = 0;
    std::int64_t allocated_milli = 0;
    ROTA_FIELDS(id, allocated_milli)
  };
  struct Worker {
    std::string name;
    std::string state;
    Resources capacity;
    Resources allocated;
    std::vector<Gpu> gpus;
    ROTA_FIELDS(name, state, capacity, allocated, gpus)
  };

  Worker all;  ///< This has the sums over all the workers.
  std::uint32_t worker_count = 0;
  std::vector<Worker> workers;
  std::map<AttemptId, TaskUse> uses;  ///< An attempt that has yet to be measured is left out.
  ROTA_FIELDS(all, worker_count, workers, uses)
};

}  // namespace rota::inline messages
