#pragma once

#include "core/jobs/categories.hpp"
#include "core/jobs/withdrawals.hpp"
#include "core/jobs/worker_table.hpp"

namespace rota::jobs {

/// Chooses the memory and disk of jobs with `--size`, and learns from the attempts that end.
/// Invariant: after `review`, no task is on offer with a request that is out of date.
class Sizer {
 public:
  Sizer(Categories categories, JobTable& jobs, const WorkerTable& workers, Withdrawals& withdrawals)
      : jobs_(jobs),
        workers_(workers),
        withdrawals_(withdrawals),
        categories_(std::move(categories)) {}

  /// Returns the least that the job's tasks are known to need, from its category and from those of
  /// its tasks that have outgrown a guess.
  Footprint known_need(const Job& job) const;
  /// Returns the request with which the job's tasks are to be offered now.
  Request request_of(const Job& job) const;

  /// Raises the guess of a task that has outgrown it. It returns whether the task can have more.
  bool raise_guess(Job& job, Position position, const Request& granted, const Result& result);
  /// Learns from a task that will not run again.
  void learn_from(Job& job, Position position, const Result& result, TimePoint now);
  /// Notes that a worker or the settings have changed, which can change any request.
  void on_capacity_changed() { must_review_all_ = true; }
  /// Takes back the tasks whose request has changed, so that they are offered again.
  void review(Outbox& out);

 private:
  /// Returns no more than the worker has that comes closest to what is wanted, so that a guess
  /// never keeps a job waiting.
  Footprint cut_to_workers(const Request& stated, const Footprint& wanted) const;
  void review_job(Job& job, Withdrawal& withdrawal) const;

  JobTable& jobs_;
  const WorkerTable& workers_;
  Withdrawals& withdrawals_;
  Categories categories_;
  std::set<std::string> changed_categories_;
  bool must_review_all_ = false;
};

}  // namespace rota::jobs
