#pragma once

#include "core/messages/scheduling.hpp"
#include "core/queue/jobs.hpp"

namespace rota::queue {

/// Tells the policy which jobs wait for which, so that it can keep a dependant's turn.
/// Invariant: for as long as the policy knows a job as a prerequisite, it hears of the review of
/// each of that job's attempts.
class DependencyReporter {
 public:
  /// For a job that has begun to wait for others, or whose place in the order has changed.
  void on_blocked(Jobs& jobs, const Job& job);
  void on_attempt_ended(JobId job, AttemptId attempt);
  void on_finished(JobId job);

  /// The ends since the last call. The policy is to hear of them only after the offers of the
  /// dependants that they have released.
  DependencyNews take_ends() { return std::exchange(ends_, {}); }
  /// Those offers have been made, or will be before the next `take_news`.
  void on_reviewed(const DependencyNews& ends);
  DependencyNews take_news() { return std::exchange(news_, {}); }

  std::size_t size() const { return prerequisites_.size(); }

 private:
  std::set<JobId> prerequisites_;
  DependencyNews ends_;
  DependencyNews news_;
};

}  // namespace rota::queue
