#pragma once

#include <deque>
#include <utility>

#include "core/messages/scheduling.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Lets a replay's queue work in batches, as it does in a busy instance, which is much faster. The
/// queue takes submissions ahead of their time, and hears of starts and ends late. That changes no
/// schedule unless some job waits for the queue to act on a start or an end.
///
/// Invariant: the policy hears of each job at the time of its submission.
class QueueBatches {
 public:
  /// A batch has about this many submissions, or this many starts and ends.
  static constexpr std::size_t size = 256;

  static bool suit(const Workload& workload);

  /// Either keeps the report's events and returns false, or returns true with all that were kept
  /// added to the report.
  bool is_due(Progress& report);
  /// Returns the events that are still kept.
  Progress take_rest() { return std::exchange(kept_, {}); }

  /// Keeps what the queue tells the policy of jobs, which must come in the order of submission.
  void keep(Ready&& ready);
  /// Returns what the policy must have heard by that time, if there is anything new.
  std::optional<Ready> take_ready(TimePoint now);

 private:
  Progress kept_;
  std::deque<Ready::Job> early_;
  Serial serial_ = 0;
};

}  // namespace rota::sim
