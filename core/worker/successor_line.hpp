#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/model/attempt.hpp"

namespace rota::worker {

/// The successors that a worker has given to its launcher, and that are not known to have started.
/// Invariant: the line expires only while it has successors and no recall is under way.
class SuccessorLine {
 public:
  struct Successor {
    Attempt attempt;
    bool fail_fast = false;
    bool has_new_limit = false;  ///< A keeper would still start it with the old one.
  };

  void add(Successor successor, TimePoint now);
  /// Does nothing if the attempt is not in the line.
  void change_limit(AttemptId attempt, Duration limit);
  /// A keeper has started it.
  std::optional<Successor> take(AttemptId attempt, TimePoint now);

  /// Returns whether the launcher must be asked to recall them.
  bool begin_recall();
  /// Returns those that never started.
  std::vector<AttemptId> finish_recall();

  bool is_being_recalled() const { return is_being_recalled_; }
  /// When they must be recalled, so that they never wait behind a long task.
  TimePoint expiry() const { return expiry_; }
  /// Whether more than half of what it had after the last `add` is left.
  bool is_well_stocked() const { return waiting_.size() * 2 > size_after_add_; }

 private:
  std::map<AttemptId, Successor> waiting_;
  std::size_t size_after_add_ = 0;
  bool is_being_recalled_ = false;
  TimePoint expiry_ = never;
};

}  // namespace rota::worker
