#pragma once

#include "core/jobs/running_attempts.hpp"

namespace rota::jobs {

/// Charges each attempt to its job's group. The sums outlast restarts and purges.
/// Invariant: an attempt is charged in the same batch that records its end.
class GroupAccounts {
 public:
  GroupAccounts(UseByGroup use, JobTable& jobs) : jobs_(jobs), use_(std::move(use)) {}

  void on_ended(const Job& job, const RunningAttempt& attempt, const Result& result);
  /// Adds the sums that have changed to the open batch.
  void record_changes();
  /// Costs a step for each job in memory.
  Groups describe(const RunningAttempts& attempts, TimePoint now) const;

 private:
  JobTable& jobs_;
  UseByGroup use_;
  std::set<const UseByGroup::value_type*> changed_;
};

}  // namespace rota::jobs
