#pragma once

#include "accounts.hpp"

namespace rota::plugin {

/// A group's *floor* is this much of its weighted share among the groups that wait.
inline constexpr double floor_of_a_share = 0.5;

/// Says how a group has fared for as long as it has had jobs that wait.
struct Standing {
  /// The group has fallen below its floor by this much, which is a share times seconds.
  double arrears = 0;
  /// The arrears have grown by this much each second since the last pass.
  double arrears_rate = 0;
  double begun = 0;  ///< The tasks that the present pass has started take this share.
  /// The group has had a *windfall*, which is room that a group with less use could not take. The
  /// windfall replaces the group's floor until this time. Otherwise the floor could keep a wide job
  /// out for good.
  Time paid_until{};
  /// Since then, the group has had tasks that run, but has held less than its weighted share.
  std::optional<Time> short_since;

  void begin_pass(Time now, double elapsed_s) {
    arrears = paid_until <= now ? std::max(0.0, arrears + arrears_rate * elapsed_s) : 0;
    arrears_rate = begun = 0;
  }
};

/// Describes one group's jobs of one priority, during one pass.
struct Contender {
  LineKey key;
  Job* job = nullptr;  ///< This is the next to be served.
  const Account* account = nullptr;
  Standing* standing = nullptr;
  double next_share = 0;  ///< A task of `job` takes this share.
  double run_s = 0;       ///< Such a task should run about this long.
  double weighted_share = 0;
  double look_ahead_s = 0;  ///< This is the longest `run_s` of all the contenders.
  std::int64_t left_waiting = 0;

  double share() const { return account->share + standing->begun; }
  double floor() const { return floor_of_a_share * weighted_share; }
  /// What a group holds will go on adding to its use for about the length of a task. Without that
  /// part, the group that is a little behind would take all the room at once.
  double use() const { return (account->use + share() * look_ahead_s) / account->weight; }
  /// Returns whether the group's next task is within its floor, with its arrears spread over the
  /// length of a task.
  bool is_owed(Time now) const {
    return standing->paid_until <= now &&
           (share() + next_share - floor()) * run_s <= standing->arrears;
  }
  bool is_stuck(Time now) const {
    return standing->short_since && seconds_in(now - *standing->short_since) >= look_ahead_s;
  }

  /// Puts `paid_until` off for a task that was a windfall. Windfalls add up to at most the worth of
  /// one run on all the workers.
  void note_windfall(Time now) const {
    const auto left_s = seconds_in(std::max(standing->paid_until, now) - now);
    standing->paid_until =
        now + duration_of(std::min(left_s + next_share * run_s / floor(), look_ahead_s / floor()));
  }
  void end_pass(Time now) const {
    standing->arrears_rate = floor() - share();
    const bool is_short = share() > 0 && share() < weighted_share * (1 - 1e-9);
    standing->short_since =
        is_short ? std::optional{standing->short_since.value_or(now)} : std::nullopt;
  }
};

}  // namespace rota::plugin
