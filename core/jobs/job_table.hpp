#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/jobs/job.hpp"
#include "core/model/assert.hpp"

namespace rota::jobs {

/// Holds the unfinished jobs and the jobs that they depend on, and collects the records of the open
/// batch. Any other job lives in the journal only.
/// Invariant: a job leaves memory only when it has finished, its last change is durable, and no job
/// in memory depends on it. The totals follow the counts of every job that has not been purged.
class JobTable {
 public:
  /// Describes a job with `--size` or `--category`.
  struct SizedJob {
    Request offered_request;  ///< The job's tasks were last offered with this request.
  };
  /// Lists the jobs that have left memory.
  struct Evicted {
    std::vector<JobId> jobs;
    std::vector<JobId> once_offered;  ///< The resource actor still has the programs of these.
  };
  struct EndedTasks {
    JobId job{};
    TaskSet tasks;
  };

  explicit JobTable(JobId next_id = JobId{1}, Totals totals = {})
      : next_id_(next_id), totals_(totals) {}
  JobTable(const JobTable&) = delete;
  JobTable& operator=(const JobTable&) = delete;

  // These functions find jobs.

  /// Returns null unless the job is in memory.
  const Job* find(JobId id) const {
    auto found = recent(id);
    if (found == jobs_.end() || found->first != id) found = search(id);
    return found == jobs_.end() ? nullptr : &found->second;
  }
  Job* find(JobId id) { return const_cast<Job*>(std::as_const(*this).find(id)); }
  /// Returns a job that must be in memory.
  const Job& at(JobId id) const { return not_null(find(id)); }
  Job& at(JobId id) { return not_null(find(id)); }
  /// Returns the task's id as users write it. Of a job that has left memory, it has no index.
  JobRef ref_of(const TaskId& task) const;
  bool has_all(const std::vector<JobId>& ids) const;
  /// Returns the first of the ids that has never been given out.
  std::optional<JobId> first_unknown(const std::vector<JobId>& ids) const;
  JobId next_id() const { return next_id_; }
  const Totals& totals() const { return totals_; }

  const std::map<JobId, Job>& all() const { return jobs_; }
  /// Returns the jobs that are child instances.
  const std::set<JobId>& children() const { return children_; }
  /// Returns the jobs with `--spread`, each with the name that its portions get.
  const std::map<JobId, std::string>& spread_jobs() const { return spread_jobs_; }
  /// Returns the jobs that are portions of a job of the parent.
  const std::set<JobId>& received_portions() const { return received_portions_; }
  const std::map<JobId, SizedJob>& sized_jobs() const { return sized_jobs_; }
  std::vector<JobId> of_category(const std::string& name) const;
  /// Returns null if no job in memory depends on this one.
  const std::set<JobId>* dependants_of(JobId id) const;

  // These functions fill and close the open batch.

  template <class Kind>
  void record(Kind&& record) {
    records_.emplace_back(std::forward<Kind>(record));
  }
  /// Records take their times from this clock.
  WallClock wall_clock() const { return wall_clock_; }
  void set_wall_clock(WallClock clock) { wall_clock_ = clock; }
  Batch open_batch() const { return open_batch_; }
  const Records& records() const { return records_; }
  bool has_changes() const {
    return !records_.empty() || !changed_.empty() || !eviction_candidates_.empty();
  }
  /// Closes the batch. `finished` gets the jobs to pass to `evict` once the batch is durable.
  Write close_batch(std::vector<JobId>& finished);

  // These functions bring jobs into memory and take them out.

  /// Adds a new job under the next id. The caller records the submission.
  Job& add(TimePoint submitted, const NewJob& submission);
  /// Brings a job back from the journal, unless it is in memory already. Its dependencies are not
  /// reviewed, and its running tasks are taken as idle. It counts as submitted no later than
  /// `latest`, because the wall clock may have been set back since the journal got its time.
  Job& load(const StoredJob& stored, TimePoint latest = never);
  /// Drops the job from memory if nothing needs it, and likewise the jobs that it depended on.
  void evict(JobId id, Batch durable, Evicted& evicted);
  /// Forgets the jobs from `first` on, which were never durable, and frees their ids. The open
  /// batch must be empty.
  void retract(JobId first);
  void purge(record::Purged purged);

  // These functions change jobs.

  /// Has the job's counts and flags written in the open batch. It must accompany every change to
  /// the job that is to outlast a restart.
  void mark_changed(Job& job);
  /// Notes that the job may have tasks to offer.
  void mark_offerable(Job& job);
  void start_task(Job& job, Position position, WallTime start);
  void end_tasks(Job& job, const TaskSet& tasks, State state, Reason reason, TimePoint now);
  /// Makes tasks wait again that, according to the journal, have ended in the state `from`.
  void reopen_tasks(Job& job, const TaskSet& tasks, State from);
  void change_options(Job& job, Shared<JobOptions> options);
  void set_offered_request(JobId id, Request request);

  History history(const TaskId& task) const;
  void set_history(const TaskId& task, History history) { histories_[task] = std::move(history); }
  /// Returns the number of the next attempt of each of the tasks that has run before.
  std::map<Position, std::uint32_t> next_attempt_numbers(JobId job, const TaskSet& tasks) const;

  /// Returns the ids that `mark_offerable` has noted. Some of them may have left memory since.
  const std::vector<JobId>& offerable() const { return offerable_; }
  /// Empties that list. The caller clears `is_marked_offerable` as it visits each job.
  std::vector<JobId> take_offerable() { return std::exchange(offerable_, {}); }
  /// Returns the tasks of one prerequisite that have ended since its dependants were last
  /// reviewed. The job with the lowest id comes first.
  std::optional<EndedTasks> take_ended_prerequisite();
  /// Returns the jobs that some `After::start` names, and of which a task has started since.
  std::set<JobId> take_started_prerequisites() { return std::exchange(started_prerequisites_, {}); }

  void check_invariants() const;

 private:
  using Entry = std::map<JobId, Job>::const_iterator;

  Entry& recent(JobId id) const { return recent_[raw(id) & (recent_.size() - 1)]; }
  Entry search(JobId id) const;
  Job& insert(JobId id, TimePoint submitted, const std::string& name, Program program);
  /// Takes the job out of every index. `unneeded` gets the jobs whose last dependant it was.
  void remove_from_indexes(const Job& job, std::vector<JobId>& unneeded);
  /// Adds the job's counts to the totals, or takes them away when `sign` is -1.
  void add_to_totals(const Job& job, std::int64_t sign) {
    totals_.add(job.counts, job.options().origin != nullptr, sign);
  }

  std::map<JobId, Job> jobs_;
  /// This speeds up `find`. Its size is a power of two, and each entry is the job that was last
  /// added or found among those whose ids end in the same bits.
  mutable std::vector<Entry> recent_ = std::vector<Entry>(4, jobs_.end());
  JobId next_id_;
  SharedFacts latest_facts_;  ///< The next job shares these if its own are equal.
  Totals totals_;
  std::map<TaskId, History> histories_;  ///< It has the unfinished tasks that have run before.
  /// These tasks have ended since their job was first retried. A later retry takes their states
  /// from here, because the journal may have answered it before they ended.
  std::map<JobId, std::map<State, TaskSet>> ends_since_retry_;

  std::set<JobId> children_;
  std::map<JobId, std::string> spread_jobs_;
  std::set<JobId> received_portions_;
  std::map<JobId, SizedJob> sized_jobs_;
  std::set<std::pair<std::string, JobId>> by_category_;
  std::map<JobId, std::set<JobId>> dependants_;
  std::set<JobId> awaited_starts_;  ///< A job in memory may have an `After::start` on these.

  std::map<JobId, TaskSet> ended_prerequisites_;
  std::set<JobId> started_prerequisites_;
  std::vector<JobId> offerable_;

  WallClock wall_clock_;
  Batch open_batch_ = 1;
  Records records_;
  std::vector<JobId> changed_;
  /// These jobs have not changed, but may be able to leave memory after the open batch.
  std::vector<JobId> eviction_candidates_;
};

}  // namespace rota::jobs
