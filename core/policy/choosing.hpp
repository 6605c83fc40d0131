// These searches serve the plugins that choose freely among the waiting jobs. Each looks only at
// the first job of each shape, within the depth, and visits few that it does not return.
#pragma once

#include "core/policy/backlog.hpp"

namespace rota::policy {

/// This has jobs that could start now, and the workers on which they could.
struct Candidates {
  std::vector<WaitingJob*> jobs;
  std::vector<const WorkerView*> workers;  ///< They are in the order of joining, and may be more.
  bool has_more = false;                   ///< Further jobs may have room.
};

/// Returns the first jobs of each size class that have room and a priority below `below`: as many
/// as could start together, and `spare` more. None has a lower priority than a job that is left
/// out.
Candidates find_candidates(Timeline& timeline, Backlog& backlog, std::int64_t below,
                           std::size_t spare);

struct Ranking {
  /// Returns the part of a job's score that its shape decides. The index remembers the answers.
  std::function<double(const WaitingJob& job)> weight;
  /// Returns the lowest score that jobs like `shape` could have, if their sizes lie between the
  /// two, none is ahead of the key, and none weighs less. Returns nothing to leave them all out.
  std::function<std::optional<double>(const Shape& shape, const JobSize& least, const JobSize& most,
                                      const OrderKey& first, double weight)>
      score;
};

/// Returns up to `most` jobs that have room, on workers that pass the test if there is one. They go
/// by priority, then by the lowest score, and then by submission.
std::vector<WaitingJob*> find_lowest_scores(Matcher& matcher, Backlog& backlog,
                                            const Ranking& ranking, std::size_t most,
                                            const Matcher::WorkerTest& is_wanted);

}  // namespace rota::policy
