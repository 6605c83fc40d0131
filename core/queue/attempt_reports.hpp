#pragma once

#include "core/jobs/dependants.hpp"
#include "core/jobs/outcomes.hpp"

namespace rota::queue {

/// Takes in what the resource actor reports of attempts on this instance's own workers: their
/// starts, their output and their ends. It also counts them for the metrics.
/// Invariant: an attempt is accepted only if it is the next one that its task awaits, so a report
/// that is repeated, late or stale changes nothing.
class AttemptReports {
 public:
  AttemptReports(jobs::JobTable& jobs, jobs::Commits& commits, const jobs::WorkerTable& workers,
                 jobs::RunningAttempts& attempts, jobs::Dependants& dependants,
                 jobs::Outcomes& outcomes)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        attempts_(attempts),
        dependants_(dependants),
        outcomes_(outcomes) {}

  /// Takes in an attempt that was running when the last epoch ended.
  const jobs::RunningAttempt& restore(jobs::Job& job, const record::AttemptChanged& stored,
                                      TimePoint now);
  /// Returns the attempt, or null if its task does not await it.
  const jobs::RunningAttempt* on_started(Progress::Started&& started, TimePoint now);
  void on_output(Chunk&& chunk);
  /// Returns the attempt's job, or nothing if the attempt was not running.
  std::optional<JobId> on_ended(const Progress::Ended& ended, TimePoint now, Outbox& out);
  /// Tells the resource actor to stop the attempts that no task awaits.
  void send_discards(Outbox& out);

  /// Adds what has been counted since the last call.
  void give_counts(Activity& to);

 private:
  bool awaits(const jobs::Job& job, const Attempt& attempt) const;
  void count_run_time(TimePoint start, const Result& result, TimePoint now);
  void count_end(const Result& result);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  const jobs::WorkerTable& workers_;
  jobs::RunningAttempts& attempts_;
  jobs::Dependants& dependants_;
  jobs::Outcomes& outcomes_;
  std::vector<AttemptId> discards_;

  Account account_;
  Histogram waits_;
  std::int64_t failures_ = 0;
  std::int64_t preemptions_ = 0;
  RunningTime running_time_;
};

}  // namespace rota::queue
