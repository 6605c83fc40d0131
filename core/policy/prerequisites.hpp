#pragma once

#include <deque>

#include "core/policy/allocations.hpp"

namespace rota::policy {

/// Keeps the order of a graph. The queue offers a dependant only once the end of its prerequisite
/// is durable, which is a moment after the policy hears that the room is free. While a dependant
/// may be on its way that would go ahead of every waiting job, freed room is kept for it.
class Prerequisites {
 public:
  void on_news(const DependencyNews& news, const Allocations& allocations);
  /// For an attempt of that job, which has ended. Says whether its room is to be kept for now.
  bool keep_room(AttemptId attempt, JobId job, const Waiting* first, TimePoint now);
  /// The attempts whose room need be kept no longer.
  std::vector<AttemptId> take_released(TimePoint now);
  /// When `take_released` is next due, even without news.
  TimePoint next_deadline() const;

  bool empty() const { return dependants_.empty() && expected_.empty(); }
  /// The place of the job's foremost dependant, or null if it has none.
  const OrderKey* dependant_of(JobId job) const;
  /// The foremost dependant that may be on its way, with its prerequisite. Null if there is none.
  const std::pair<OrderKey, JobId>* foremost_expected() const;

 private:
  using Expected = std::multiset<std::pair<OrderKey, JobId>>;
  /// An attempt that has ended, in the order of their ends.
  struct End {
    AttemptId attempt{};
    TimePoint time{};
    bool keeps_room = false;
  };

  void stop_expecting(AttemptId attempt);

  std::map<JobId, OrderKey> dependants_;
  Expected expected_;
  std::unordered_map<AttemptId, Expected::iterator> unreviewed_;
  /// Room is released once the queue has reviewed that end and all before it.
  std::deque<End> ends_;
  /// The queue's news of these has overtaken that of the resource actor.
  std::set<AttemptId> reviewed_early_;
};

}  // namespace rota::policy
