#pragma once

#include "core/messages/message.hpp"
#include "core/queue/attempt_reports.hpp"
#include "core/queue/controls.hpp"
#include "core/queue/expectations.hpp"
#include "core/queue/journal_queries.hpp"
#include "core/queue/maintenance.hpp"
#include "core/queue/offers.hpp"
#include "core/queue/policy_link.hpp"
#include "core/queue/shutdown.hpp"
#include "core/queue/submissions.hpp"

namespace rota::queue {

/// Runs the queue actor, which keeps the jobs and answers clients, and never picks a worker. The
/// work is done by its parts. This class owns them, hands each message to those that it concerns,
/// and fixes the order in which they act.
/// Invariant: nothing that a crash could take back is promised to a client or acted on. Such
/// effects wait in `jobs::Commits` until their batch of records is durable.
class Queue : public Machine {
 public:
  Queue(Recovery recovery, Settings settings, Site site);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override;
  void give_counts(Activity& to) override { reports_.give_counts(to); }
  void check_invariants() const override;
  /// Returns how many entries the parts keep for jobs. That is 0 once every job has ended and that
  /// is durable.
  std::size_t job_entries() const;

 private:
  /// Loads what the journal has recovered, and opens the epoch for the other two actors.
  void begin(TimePoint now, Outbox& out);
  /// Takes up a job's attempts. `running` gets those that run on this instance's workers.
  void recover_job(const StoredJob& stored, std::vector<Attempt>& running, TimePoint now);
  /// Takes up a job's portions and dependencies. Every recovered job must be in memory by then.
  void resume_job(const StoredJob& stored, std::uint64_t backup_epoch, TimePoint now, Outbox& out);

  // These handle the clients' requests that need more than one part.
  void on_submit(const Caller& caller, Submit&& request, TimePoint now, Outbox& out);
  void on_control(const Caller& caller, Control&& request, TimePoint now, Outbox& out);
  void on_get_status(const Caller& caller, const GetStatus& request, TimePoint now, Outbox& out);
  void on_get_overview(const Caller& caller, const GetOverview& request, TimePoint now,
                       Outbox& out);
  void on_expect(const Caller& caller, const Expect& request, TimePoint now, Outbox& out);
  void on_reported(const Caller& caller, Reported&& request);
  void on_set_slices(const Caller& caller, SetSlices&& request, Outbox& out);

  // These handle news from the other actors.
  void on_progress(Progress& progress, TimePoint now, Outbox& out);
  void on_started(Progress::Started&& started, TimePoint now);
  void on_worker_joined(WorkerInfo&& worker, Outbox& out);
  void on_worker_left(WorkerId worker, bool is_lost, TimePoint now);
  void on_withdrawn(const Withdrawn& news, TimePoint now);
  void on_state_news(StateNews&& news);
  void on_inputs_found(const InputsFound& answer, TimePoint now, Outbox& out);
  void on_disconnected(const Disconnected& event, Outbox& out);
  void on_dropped(const Dropped& dropped, Outbox& out);

  // These deal with the journal.
  /// Has the parts finish their records, and sends the open batch.
  void write(TimePoint now, Outbox& out);
  /// Sends a look-up to the journal, after all the records so far.
  void look_up(Lookup lookup, TimePoint now, Outbox& out);
  void on_looked_up(Lookup& lookup, TimePoint now, Outbox& out);
  void on_written(Batch batch, TimePoint now, Outbox& out);
  void on_stalled(const Stalled& stalled, TimePoint now, Outbox& out);
  /// Drops all that the parts keep for a job that leaves memory.
  void forget(JobId job);

  // Each part refers only to those above it.
  jobs::Phase phase_;
  jobs::UniqueNumbers numbers_;
  jobs::WorkerTable workers_;
  jobs::JobTable jobs_;
  jobs::Commits commits_;
  jobs::RunningAttempts attempts_;
  jobs::Dependants dependants_;
  jobs::Withdrawals withdrawals_;
  jobs::Sizer sizer_;
  jobs::GroupAccounts groups_;
  jobs::Outcomes outcomes_;
  jobs::Readiness readiness_;
  tree::Tree tree_;
  AttemptReports reports_;
  Offers offers_;
  PolicyLink policy_;
  Expectations expectations_;
  Submissions submissions_;
  Controls controls_;
  JournalQueries queries_;
  Maintenance maintenance_;
  Shutdown shutdown_;

  std::optional<Recovery> recovery_;  ///< It is unset once the epoch has begun.
  std::uint64_t dropped_messages_ = 0;
};

}  // namespace rota::queue
