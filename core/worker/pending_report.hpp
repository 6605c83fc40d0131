#pragma once

#include <algorithm>

#include "core/messages/working.hpp"
#include "core/worker/output_buffer.hpp"

namespace rota::worker {

/// Collects a worker's news into its next report, and decides how long each kind of news may wait.
/// Invariant: adding news never makes the report due later.
class PendingReport {
 public:
  void add_vacated(AttemptId attempt, TimePoint now);
  /// Hands back a successor that has not started.
  void add_returned(AttemptId attempt, TimePoint now);
  void add_input_wanted(const InputWanted& wanted, TimePoint now);
  void add_use(AttemptId attempt, TaskUse use, TimePoint now);
  /// Adds the chunks that the buffer's window allows.
  void add_output(OutputBuffer& output, TimePoint now);
  /// `is_urgent` says that the instance should give the worker more work at once.
  void add_exit(Report::Exit exit, bool is_urgent, TimePoint now);
  void add_given_back(AttemptId lease, const Slice& slice, TimePoint now);
  void add_granted(const Slice& slice, TimePoint now);
  void add_policy_result(Result result, TimePoint now);
  /// The costs go with the next report, whenever that is due.
  void add_costs(const Costs& costs);
  void add_cache_news(const CacheNews& news, TimePoint now);
  /// Adds all that the cache has, because the instance of a new session may know none of it.
  void add_whole_cache(TimePoint now);
  /// Reports as stopped the tasks that were about to be reported as lost.
  void count_losses_as_stopped();
  /// Drops the news of a session that has ended. The next session begins by repeating what counts.
  void discard_news() { report_ = {}; }

  /// Returns by how much the slice has grown since the last report, or since the session began.
  Slice granted() const { return report_.granted.value_or(Slice{}); }
  /// Returns the sum of all news from the cache, for a slice that has missed it.
  const std::optional<CacheNews>& whole_cache() const { return whole_cache_; }

  void send_by(TimePoint time) { due_ = std::min(due_, time); }
  TimePoint due() const { return due_; }
  /// Returns the report, and begins an empty one that is due at `next_due`.
  Report take(TimePoint next_due);

 private:
  Report report_;
  std::optional<Costs> costs_;
  std::size_t output_bytes_ = 0;  ///< This much was added since the last report was taken.
  TimePoint due_ = never;
  std::optional<CacheNews> whole_cache_;  ///< This is the sum of all news from the cache.
};

/// A task that is lost while its worker leaves counts as stopped, so it uses none of its losses.
inline void count_as_stopped(Result& result) {
  if (result.outcome == Outcome::lost) result.outcome = Outcome::stopped;
}

}  // namespace rota::worker
