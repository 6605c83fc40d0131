#pragma once

#include <map>
#include <set>
#include <utility>

#include "core/messages/journalling.hpp"

namespace rota::queue {

/// A job in memory. Each of its tasks is in exactly one of the five sets.
struct Job {
  JobId id{};
  TimePoint submitted{};
  Program program;

  TaskSet idle;     ///< Waiting, and unknown to the policy. Held, blocked and lent tasks are here.
  TaskSet offered;  ///< Waiting, and ready.
  TaskSet running;
  TaskSet completed;
  TaskSet unsuccessful;
  JobFlags flags;

  JobCounts counts;  ///< Those of ended tasks are always current; the rest as last journalled.
  Batch last_change = 0;
  std::uint32_t withdrawals = 0;  ///< Nothing is offered until these are acknowledged.
  bool introduced = false;        ///< The resource actor has the current program.
  bool ever_offered = false;
  bool stirred = false;  ///< It may have tasks to offer.

  const JobOptions& options() const { return *program.options; }
  /// When it counts as submitted.
  TimePoint arrival() const { return submitted + options().delay; }
  TaskSet waiting() const { return idle + offered; }
  /// Those that children have, whether they wait there or run.
  TaskSet lent() const {
    TaskSet tasks;
    for (const auto& portion : flags.portions) tasks += portion.open;
    return tasks;
  }
  bool is_finished() const { return idle.empty() && offered.empty() && running.empty(); }
};

/// The unfinished jobs, and what they depend on. Ended jobs live in the journal only.
/// Every change goes through here, so that the journal's records and the totals follow it.
class Jobs {
 public:
  struct Sized {
    std::string category;
    Request request;  ///< As it was last offered.
  };

  explicit Jobs(Totals totals) : totals_(totals) {}

  Job& add(JobId id, TimePoint submitted, const NewJob& submission);
  /// Brings a job back from the journal, unless it is in memory already. Its dependencies are not
  /// reviewed, and its running tasks are taken as idle.
  Job& load(StoredJob& stored);
  Job* find(JobId id);
  const std::map<JobId, Job>& all() const { return jobs_; }
  /// Those that are instances.
  const std::set<JobId>& children() const { return children_; }
  /// Those with `--spread`, and their names, which their portions get.
  const std::map<JobId, std::string>& spread() const { return spread_; }
  /// Portions, which the parent has lent this instance.
  const std::set<JobId>& borrowed() const { return borrowed_; }
  /// Those with `--size` or `--category`.
  const std::map<JobId, Sized>& sized() const { return sized_; }
  void set_sized_request(JobId id, Request request) { sized_.at(id).request = std::move(request); }
  std::vector<JobId> of_category(const std::string& name) const;
  const std::set<JobId>* dependants_of(JobId id) const;

  /// Must accompany any change to the job's sets.
  void touch(Job& job);
  /// Notes that the job may have tasks to offer.
  void stir(Job& job);
  void end(Job& job, const TaskSet& tasks, State state, Reason reason, TimePoint now);
  void reopen(Job& job, const TaskSet& tasks, State from);
  void change_options(Job& job, Shared<JobOptions> options);
  template <class Kind>
  void record(Kind&& record) {
    records_.emplace_back(std::forward<Kind>(record));
  }

  /// Forgets the jobs from `first` on, which were never durable. No batch may be open.
  void retract(JobId first);
  void purge(record::Purged purged);

  History history(const TaskId& task) const;
  void set_history(const TaskId& task, History history) { histories_[task] = std::move(history); }
  /// The numbers of those tasks' next attempts, where they are not 1.
  std::map<Position, std::uint32_t> next_numbers(JobId job, const TaskSet& tasks) const;

  /// The batch that now takes records.
  Batch batch() const { return batch_; }
  const std::vector<Record>& records() const { return records_; }
  bool has_records() const { return !records_.empty() || !touched_.empty() || !loaded_.empty(); }
  /// Closes the batch. `finished` gets the jobs that `evict` should see once it is durable.
  Write take_write(std::vector<JobId>& finished);
  /// Drops the job from memory if nothing needs it, and likewise what it depended on. `retired`
  /// gets those that the resource actor knows. Returns all that it has dropped.
  InlineVector<JobId> evict(JobId id, Batch durable, std::vector<JobId>& retired);
  const std::vector<JobId>& stirred() const { return stirred_; }
  std::vector<JobId> take_stirred() { return std::exchange(stirred_, {}); }
  /// One job's tasks that have ended since its dependants last looked, lowest id first.
  std::optional<std::pair<JobId, TaskSet>> take_ended();
  const Totals& totals() const { return totals_; }

 private:
  Job& insert(JobId id, TimePoint submitted, const std::string& name, Program program);
  void unlist(JobId id);
  void count(const Job& job, std::int64_t sign) {
    totals_.add(job.counts, job.options().origin != nullptr, sign);
  }

  std::map<JobId, Job> jobs_;
  std::set<JobId> children_;
  std::map<JobId, std::string> spread_;
  std::set<JobId> borrowed_;
  std::map<JobId, Sized> sized_;
  std::set<std::pair<std::string, JobId>> by_category_;
  /// Jobs are mostly wanted several times running, or one after another.
  std::map<JobId, Job>::iterator last_found_ = jobs_.end();
  std::map<JobId, std::set<JobId>> dependants_;
  std::map<TaskId, History> histories_;  ///< Of unfinished tasks that have run.
  std::map<JobId, TaskSet> ended_;
  std::vector<JobId> touched_;
  std::vector<JobId> loaded_;
  std::vector<JobId> stirred_;
  std::vector<Record> records_;
  Batch batch_ = 1;
  Totals totals_;
};

}  // namespace rota::queue
