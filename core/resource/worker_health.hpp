#pragma once

#include <set>
#include <unordered_map>

#include "core/resource/crowded_disks.hpp"
#include "core/resource/news.hpp"
#include "core/resource/suspicion.hpp"

namespace rota::resource {

/// Decides which workers are to be kept from which tasks: from a job whose tasks keep failing
/// there, from all jobs if one job after another fails there, and from staged tasks while the disk
/// is crowded. Each such decision is a *warning* to the policy. Warnings are numbered, so that a
/// placement that was planned before one can be refused.
/// Invariant: every suspicion that is enforced is watched, so its trials are never forgotten.
class WorkerHealth {
 public:
  /// Looks among the workers that are not suspected. `failed_programs` matters only if the job is
  /// `every_job`.
  using FindAlternative = std::function<Alternative(JobId job, const Suspicion&,
                                                    const std::set<std::string>& failed_programs)>;

  void on_start(const Attempt& attempt, bool stages_files, TimePoint now);
  /// `failed_on` is the worker of the rank that failed first. `program` is the job's
  /// `ReadyJob::program_name`, which is needed only if there is such a worker.
  void on_end(const Attempt& attempt, const Result& result, std::optional<WorkerId> failed_on,
              std::string&& program, TimePoint now);
  void on_worker_closed();
  void on_worker_gone(WorkerId worker);
  /// Forgets a job that has finished, but not the workers that it has proved to be bad.
  void retire(JobId job);

  /// Tells the policy what has changed, and returns the workers that it has been warned of since
  /// the last review.
  std::vector<WorkerId> review(TimePoint now, const FindAlternative& find_alternative, News& news);
  TimePoint next_review() const { return std::min(next_review_, disks_.next_review()); }

  /// Returns how many warnings there have been.
  std::uint64_t warnings() const { return warnings_; }
  /// Returns whether there has been a warning about the worker after the first `warnings` of all.
  bool has_warned_of_since(WorkerId worker, std::uint64_t warnings) const;
  /// Returns the workers that are proven to be bad, with what is known of each.
  std::map<WorkerId, WorkerFailures> bad_workers() const;

  void check_invariants() const;

 private:
  void on_failure(const Attempt& attempt, WorkerId worker, std::string&& program, TimePoint now);
  /// Returns whether another job has proved one of the suspects to be bad.
  bool suspects_a_known_bad_worker(JobId job, const Suspicion& suspicion) const;
  /// Has the job's suspicion reviewed at once, and then for as long as it is enforced.
  void watch(JobId job);
  void warn_of(WorkerId worker);

  /// There is one for each job that has had a failure, and one for `every_job`.
  std::map<JobId, Suspicion> suspicions_;
  std::set<JobId> watched_;
  std::set<std::string> failed_programs_;
  /// These are the first few jobs that have failed on each worker since its last success.
  std::map<WorkerId, std::vector<JobId>> failed_jobs_;
  /// This is what retired jobs have proved. It stands until a task succeeds on that worker.
  std::map<WorkerId, WorkerFailures> proved_by_retired_;
  CrowdedDisks disks_;

  std::vector<Avoided> unsent_;
  std::vector<WorkerId> newly_warned_of_;
  std::uint64_t warnings_ = 0;
  std::unordered_map<WorkerId, std::uint64_t> last_warning_;
  TimePoint next_review_ = never;
};

}  // namespace rota::resource
