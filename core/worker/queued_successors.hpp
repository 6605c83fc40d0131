#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/model/attempt.hpp"

namespace rota::worker {

/// Tracks the successors that a worker has given to its launcher, until they start or are recalled.
/// Invariant: there is an expiry exactly while successors are queued and no recall is under way.
class QueuedSuccessors {
 public:
  struct Successor {
    Attempt attempt;
    bool fail_fast = false;
    bool has_new_limit = false;  ///< A keeper would still start it with the old limit.
  };

  /// Queues a successor. No recall may be under way.
  void add(Successor successor, TimePoint now);
  /// Does nothing if the attempt is not queued.
  void change_limit(AttemptId attempt, Duration limit);
  /// Removes a successor that a keeper has started. Returns nothing if it is not queued.
  std::optional<Successor> take(AttemptId attempt, TimePoint now);

  /// Returns whether the launcher must be asked to recall the successors.
  bool begin_recall();
  /// Returns the successors that never started, and forgets them.
  std::vector<AttemptId> finish_recall();

  bool is_being_recalled() const { return is_being_recalled_; }
  /// Returns when the successors must be recalled, so that they never wait behind a long task.
  TimePoint expiry() const { return expiry_; }
  /// Returns whether more than half of the successors that were queued at the last `add` are left.
  bool has_plenty() const { return waiting_.size() * 2 > size_after_add_; }

  void check_invariants() const;

 private:
  std::map<AttemptId, Successor> waiting_;
  std::size_t size_after_add_ = 0;
  bool is_being_recalled_ = false;
  TimePoint expiry_ = never;
};

}  // namespace rota::worker
