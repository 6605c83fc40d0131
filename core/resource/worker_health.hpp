#pragma once

#include <unordered_map>

#include "core/messages/message.hpp"
#include "core/resource/crowded_disks.hpp"
#include "core/resource/suspicion.hpp"

namespace rota::resource {

/// Decides which workers are to be kept from which tasks: from a job whose tasks keep failing
/// there, from all jobs if one after another fails there, and from staged tasks while the disk is
/// crowded. It tells the policy along with the room that those tasks have freed.
class WorkerHealth {
 public:
  /// Looks among the workers that are not suspected. For `every_job`, the names are those of the
  /// programs that have failed.
  using FindAlternative = std::function<Alternative(JobId job, const Suspicion&,
                                                    const std::set<std::string>& programs)>;

  void on_start(const Attempt& attempt, bool stages_files, TimePoint now);
  /// `failed_on` is the worker of the rank that failed first, and `program` is asked only then.
  void on_end(const Attempt& attempt, const Result& result, std::optional<WorkerId> failed_on,
              const std::function<std::string()>& program, TimePoint now);
  void on_worker_closed();
  void on_worker_gone(WorkerId worker);
  void retire(JobId job);

  /// Adds what the policy must hear, and returns the workers that it is newly warned of.
  std::vector<WorkerId> review(TimePoint now, const FindAlternative& find_alternative,
                               Changes& changes);
  TimePoint next_review() const { return std::min(next_review_, disks_.next_review()); }

  /// Whether the policy has been warned of the worker since it had heard that many warnings.
  bool is_warned_of_since(WorkerId worker, std::uint64_t warnings) const;
  std::uint64_t warnings() const { return warnings_; }
  /// The workers that are proven to be bad, with what is known of each.
  std::map<WorkerId, WorkerFailures> failures() const;

 private:
  void on_failure(const Attempt& attempt, WorkerId worker, std::string program, TimePoint now);

  /// Whether other jobs have proved one of its suspects to be bad.
  bool suspects_a_known_one(JobId job, const Suspicion& suspicion) const;
  void watch(JobId job);
  void warn_of(WorkerId worker);

  /// Of the jobs that have had a failure, and of `every_job`.
  std::map<JobId, Suspicion> suspicions_;
  std::set<JobId> watched_;  ///< Those that may have news, or a trial to come.
  std::set<std::string> failed_programs_;
  /// The first few jobs that have failed on each worker since its last success.
  std::map<WorkerId, std::vector<JobId>> failed_jobs_;
  /// What jobs that have ended have proved. It stands until a task succeeds on that worker.
  std::map<WorkerId, WorkerFailures> past_;
  CrowdedDisks disks_;

  std::vector<Changes::Event> events_;
  std::vector<WorkerId> newly_warned_of_;
  std::uint64_t warnings_ = 0;
  std::unordered_map<WorkerId, std::uint64_t> last_warning_;
  TimePoint next_review_ = never;
};

}  // namespace rota::resource
