// Schedules jobs on one pool of processors in the most direct way that the rules of
// docs/reference/scheduling.md allow, so that tests can compare Rota's schedules with it. It
// includes nothing of Rota's, and so can share no mistake with it. Times are whole seconds from 0.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace rota::test::reference {

struct Job {
  std::int64_t submit = 0;
  std::int64_t processors = 1;
  std::int64_t limit = 1;
  std::int64_t runtime = 1;  ///< A job that would run longer than its limit ends at the limit.
};

/// This is the depth that leaves no job out.
inline constexpr std::int64_t all = INT64_MAX;

/// Counts the processors that are taken in each second.
class Calendar {
 public:
  explicit Calendar(std::int64_t processors) : processors_(processors) {}

  /// Takes the processors for `length` from `start` on. A negative number gives them back.
  void take(std::int64_t processors, std::int64_t start, std::int64_t length) {
    for (auto second = start; second < start + length; ++second) taken_in(second) += processors;
  }
  /// Returns the first time from `start` on at which the processors are free for `length`.
  std::int64_t earliest(std::int64_t processors, std::int64_t start, std::int64_t length) {
    for (auto second = start; second < start + length; ++second) {
      if (taken_in(second) + processors > processors_) start = second + 1;
    }
    return start;
  }

 private:
  std::int64_t& taken_in(std::int64_t second) {
    const auto index = static_cast<std::size_t>(second);
    if (index >= taken_.size()) taken_.resize(2 * index + 1);
    return taken_[index];
  }

  std::int64_t processors_;
  std::vector<std::int64_t> taken_;
};

// For both functions, the jobs must be in the order of submission, and none wider than the pool.

/// Returns each job's start if it starts as soon as it fits, but never before the job ahead of it.
inline std::vector<std::int64_t> starts_in_order(const std::vector<Job>& jobs,
                                                 std::int64_t processors) {
  Calendar calendar{processors};
  std::vector<std::int64_t> starts;
  starts.reserve(jobs.size());
  std::int64_t start = 0;
  for (const auto& job : jobs) {
    start = calendar.earliest(job.processors, std::max(start, job.submit), 1);
    calendar.take(job.processors, start, std::min(job.runtime, job.limit));
    starts.push_back(start);
  }
  return starts;
}

/// Returns each job's start under the backfill rule. EASY has a reservation depth of 1, and
/// conservative backfill has one of `all`.
inline std::vector<std::int64_t> starts_with_backfill(const std::vector<Job>& jobs,
                                                      std::int64_t processors,
                                                      std::int64_t queue_depth,
                                                      std::int64_t reservation_depth) {
  constexpr std::int64_t waiting = -1;
  Calendar calendar{processors};  // This has the running and the reserved jobs, to their limits.
  std::vector<std::int64_t> starts(jobs.size(), waiting);
  std::vector<std::optional<std::int64_t>> slots(jobs.size());
  const auto give_up_slot = [&](std::size_t nth) {
    if (slots[nth]) calendar.take(-jobs[nth].processors, *slots[nth], jobs[nth].limit);
    slots[nth].reset();
  };

  for (std::int64_t now = 0, started = 0; started < std::ssize(jobs); ++now) {
    // A pass follows all the ends and all the arrivals of one instant.
    bool has_freed = false;
    bool has_arrived = false;
    for (std::size_t nth = 0; nth < jobs.size(); ++nth) {
      const auto& job = jobs[nth];
      if (job.submit == now) has_arrived = true;
      if (starts[nth] != waiting && starts[nth] + std::min(job.runtime, job.limit) == now) {
        give_up_slot(nth);
        has_freed = true;
      }
    }
    if (!has_freed && !has_arrived) continue;

    std::int64_t left_waiting = 0;
    for (std::size_t nth = 0; nth < jobs.size() && left_waiting < queue_depth; ++nth) {
      const auto& job = jobs[nth];
      if (job.submit > now || starts[nth] != waiting) continue;
      if (has_freed) give_up_slot(nth);
      if (!slots[nth]) {
        const auto start = calendar.earliest(job.processors, now, job.limit);
        if (start == now || left_waiting < reservation_depth) {
          slots[nth] = start;
          calendar.take(job.processors, start, job.limit);
        }
      }
      if (slots[nth] == now) {
        starts[nth] = now;
        ++started;
      } else {
        ++left_waiting;
      }
    }
  }
  return starts;
}

}  // namespace rota::test::reference
