#pragma once

#include <deque>

#include "core/policy/allocations.hpp"

namespace rota::policy {

/// Keeps the order of jobs that depend on each other. The queue offers a dependant only once the
/// end of its prerequisite is durable, which is a moment after the policy hears that the room is
/// free. So while a dependant that would go ahead of every waiting job may be on its way, freed
/// room is kept for it. The queue has *reviewed* an end once it has offered the dependants that can
/// start. A job is its own dependant when an end lets it retry, or start more under `-j`.
///
/// Invariant: `expected_` has one link for each attempt in `unreviewed_`, and each such attempt is
/// in `ends_`, so that nothing is expected for ever.
class Prerequisites {
 public:
  struct Link {
    OrderKey dependant;
    JobId prerequisite{};

    bool operator<(const Link& other) const {
      return dependant == other.dependant ? prerequisite < other.prerequisite
                                          : dependant < other.dependant;
    }
  };

  void on_news(const DependencyNews& news, const Allocations& allocations);
  /// Notes that an attempt of the job has ended, and returns whether its room is to be kept for
  /// now. `first` is the first waiting job, or null. `own` is the job's key if it keeps its own
  /// turn.
  bool keep_room(AttemptId attempt, JobId job, const WaitingJob* first, TimePoint now,
                 const OrderKey* own = nullptr);
  /// Returns the attempts whose room need be kept no longer.
  std::vector<AttemptId> take_released(TimePoint now);
  /// Returns when `take_released` is next due, even without news.
  TimePoint next_deadline() const;

  bool empty() const { return dependants_.empty() && expected_.empty(); }
  /// Returns the key of the job's foremost dependant, or null if it has none.
  const OrderKey* dependant_of(JobId job) const;
  /// Returns the foremost dependant that may be on its way, or null if there is none.
  const Link* foremost_expected() const;

  void check_invariants() const;

 private:
  struct End {
    AttemptId attempt{};
    TimePoint time{};
    bool keeps_room = false;
  };

  void stop_expecting(AttemptId attempt);

  std::map<JobId, OrderKey> dependants_;
  std::multiset<Link> expected_;
  std::unordered_map<AttemptId, std::multiset<Link>::iterator> unreviewed_;
  /// The oldest end is first. Its room is released once it and all before it have been reviewed.
  std::deque<End> ends_;
  /// The queue has reviewed these ends before the resource actor has reported them.
  std::set<AttemptId> reviewed_early_;
};

}  // namespace rota::policy
