#pragma once

#include <rota/sizes.hpp>
#include <unordered_map>

#include "weights.hpp"

namespace rota::plugin {

/// Describes one group. Shares are fractions of the cluster, and uses are shares times seconds.
struct Account {
  std::string group;
  double weight = 1;
  double use = 0;  ///< This is the decayed use up to `counted_until`.
  Time counted_until{};
  Size holding;
  std::int64_t tasks = 0;  ///< So many of its tasks run.
  double share = 0;        ///< This is the dominant share of `holding`.
  double usual_run_s = 0;  ///< This is a moving mean of its run times, or 0 if none is known.
};

/// Keeps each group's use: the time integral of its dominant share, which decays.
/// Invariant: once `advance` has run, each task has been charged from its own start to its own end,
/// however late the policy has heard of either.
class Accounts {
 public:
  using Id = std::uint64_t;

  Accounts(Weights weights, Duration half_life);

  static Id id_of(std::string_view group) { return std::hash<std::string_view>{}(group); }

  void on_started(const Pass& pass, const TaskInfo& task);
  void on_ended(const Pass& pass, const TaskEnd& end);
  /// Brings the accounts of the groups whose tasks run up to the pass's time.
  void advance(const Pass& pass);

  /// Returns the group's account, which is up to date. It stays valid until the next `advance`.
  Account& of(std::string_view group);
  Shares& shares() { return shares_; }

  std::string save() const;
  void restore(std::string_view state);

 private:
  /// Returns the use that a whole cluster's share has added over the last `length` of time.
  double decayed_length(Duration length) const;
  double use_at(const Account& account, Time time) const;
  /// Adds the task to its group's holding from that time on, or takes it away when `sign` is -1.
  Account& change(const Pass& pass, const JobInfo& job, Time time, int sign);
  void forget_idle_groups();

  Weights weights_;
  double decay_per_s_;
  Shares shares_;
  std::unordered_map<Id, Account> accounts_;
  std::unordered_map<Id, Account*> busy_;  ///< These groups have running tasks.
  Time now_{};
  Time restored_until_ = Time::min();  ///< The stored state has counted all use before this time.
};

}  // namespace rota::plugin
