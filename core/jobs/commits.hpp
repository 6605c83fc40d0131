#pragma once

#include <deque>

#include "core/jobs/job_table.hpp"
#include "core/messages/message.hpp"

namespace rota::jobs {

/// Sends batches of records to the journal, and holds the effects that must wait for them.
/// Invariant: nothing that a crash could take back is promised to a client or acted on. An effect
/// is released only when its batch is durable, and effects are released in batch order.
class Commits {
 public:
  /// Holds the effects of durable batches that other parts of the queue must carry out.
  struct Released {
    std::optional<Settings> settings;
    DependencyNews dependency_news;
    JobTable::Evicted evicted;
  };

  explicit Commits(JobTable& jobs) : jobs_(jobs) {}

  // These functions add an effect to the open batch.

  /// Returns an outbox whose messages are sent once the open batch is durable.
  Outbox& after_commit() { return open_.mail; }
  /// Keeps the tasks from being offered until the open batch is durable.
  void offer_after_commit(JobId job, const TaskSet& tasks) {
    open_.tasks_to_offer.try_emplace(open_.tasks_to_offer.end(), job)->second += tasks;
  }
  void admit_after_commit(WorkerId worker) { open_.verdicts.admitted.push_back(worker); }
  void permit_after_commit(AttemptId attempt) { open_.verdicts.permitted.push_back(attempt); }
  void confirm_result_after_commit(AttemptId attempt) {
    open_.verdicts.recorded.push_back(attempt);
  }
  /// Acknowledges output that is not stored, so that its worker stops sending it.
  void confirm_dropped_output_after_commit(const Chunk& chunk) {
    open_.dropped_output.receipts.push_back({chunk.worker, chunk.attempt, chunk.sequence});
  }
  void switch_settings_after_commit(Settings settings) { open_.settings = std::move(settings); }
  /// Keeps the news until the tasks of `offer_after_commit` have been released.
  void report_after_commit(DependencyNews news) { open_.dependency_news = std::move(news); }
  /// Notes that the open batch has a submission whose ids start at `first`.
  void note_submission(JobId first);
  /// Notes that the open batch purges the job.
  void note_purge(JobId job);
  /// Asks the journal not to let the next batch wait for others to share its commit.
  void make_urgent() { is_urgent_ = true; }

  // These functions follow a batch through the journal.

  /// Closes the open batch and sends it to the journal, unless it is empty.
  void write(bool is_stopping, Outbox& out);
  /// Releases the effects of every batch up to this one.
  Released on_written(Batch batch, Outbox& out);
  void on_stalled(const Stalled& stalled, Outbox& out);
  /// Gives up the submissions from `first` on, after the journal has stalled. Clients that wait for
  /// a batch are told at once what has become of their requests.
  void retract(JobId first, const Stalled& stalled, bool is_stopping, Outbox& out);

  bool is_durable(Batch batch) const { return batch <= durable_; }
  /// Returns why the journal cannot write. The text is empty while it can.
  const std::string& storage_problem() const { return storage_problem_; }
  bool has_tasks_to_offer() const { return !open_.tasks_to_offer.empty(); }
  /// Removes from `tasks` those that wait for a batch that the journal has yet to confirm.
  void remove_uncommitted(JobId job, TaskSet& tasks) const;
  /// Returns the first id that the open batch gives out, or else the next id.
  JobId first_job_of_open_batch() const { return open_.first_submitted.value_or(jobs_.next_id()); }
  /// Returns the first id in a batch that the journal has yet to confirm, or else the next id.
  JobId first_unconfirmed_job() const;
  /// Returns whether the journal may still send this job, although it has been purged.
  bool is_being_purged(JobId job) const { return being_purged_.contains(job); }

  void check_invariants() const;

 private:
  /// Holds all that is to happen once one batch is durable.
  struct Effects {
    Batch batch = 0;
    Verdicts verdicts;
    OutputStored dropped_output;
    std::map<JobId, TaskSet> tasks_to_offer;
    Outbox mail{{Role::queue}};
    std::vector<JobId> finished;
    std::optional<Settings> settings;
    std::optional<JobId> first_submitted;
    std::vector<JobId> purged;
    DependencyNews dependency_news;

    /// Returns whether a client, a worker or a task waits for the batch.
    bool is_awaited();
    /// Returns whether the batch must be written even if it has no records.
    bool needs_commit();
  };

  /// Returns whether `rota run` or the parent waits for the end of a job that the batch finishes.
  bool finishes_a_watched_job() const;
  void release(Effects& effects, Verdicts& verdicts, Released& released, Outbox& out);

  JobTable& jobs_;
  Effects open_;
  bool is_urgent_ = false;
  std::deque<Effects> unconfirmed_;
  Batch durable_ = 0;
  std::set<JobId> being_purged_;
  std::string storage_problem_;
};

}  // namespace rota::jobs
