// These messages say how long jobs should run, under a plugin that can tell. A client asks the
// queue, which describes the jobs to the policy.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::inline messages {

struct Expect {
  std::vector<Target> targets;
  bool wants_end = false;
  ROTA_FIELDS(targets, wants_end)
};

struct Expected {
  /// A task of each of these unfinished jobs should run that long. Unknown ones are left out.
  std::map<JobId, Duration> run_times;
  std::optional<Duration> time_left;  ///< All the targets should have ended after this long.
  ROTA_FIELDS(run_times, time_left)
};

/// The queue sends this to the policy, which sends it back with the answer and without the jobs.
struct ExpectJobs {
  struct Job {
    JobId id{};
    SharedFacts facts;
    Request request;
    std::int32_t priority = 0;
    TaskSet running;
    std::uint32_t waiting = 0;
    std::uint32_t max_running = 0;
    TimePoint arrival{};
    std::vector<JobId> prerequisites;
    ROTA_FIELDS(id, facts, request, priority, running, waiting, max_running, arrival, prerequisites)
  };
  std::uint64_t number = 0;
  std::vector<Job> jobs;  ///< These are in the order of their ids.
  bool wants_end = false;
  std::int64_t more_jobs = 0;  ///< So many further jobs are taken to be like the listed ones.
  Expected answer;
  ROTA_FIELDS(number, jobs, wants_end, more_jobs, answer)
};

}  // namespace rota::inline messages
