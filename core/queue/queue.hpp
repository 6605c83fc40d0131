#pragma once

#include <deque>
#include <unordered_map>

#include "core/messages/message.hpp"
#include "core/queue/categories.hpp"
#include "core/queue/dealing.hpp"
#include "core/queue/dependencies.hpp"
#include "core/queue/dependency_reporter.hpp"
#include "core/queue/errands.hpp"
#include "core/queue/jobs.hpp"
#include "core/queue/wards.hpp"

namespace rota::queue {

/// The queue actor's logic: jobs, their order, and clients' requests. It never picks a worker.
/// Invariant: nothing that a crash could take back is promised to a client or acted on. Such
/// effects wait in a `Commitment` until their batch of records is durable.
///
/// `queue.cpp` takes the messages and `offers.cpp` tells the others what is ready. Each further
/// file holds one kind of request or news.
class Queue : public Machine {
 public:
  Queue(Recovery recovery, Settings settings, Site site);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void give_counts(Activity& to) override;
  /// How many entries it keeps for jobs, in all. That is 0 once every job has ended and is durable.
  std::size_t job_entries() const;

 private:
  /// What happens once a batch is durable.
  struct Commitment {
    Batch batch = 0;
    Verdicts verdicts;
    OutputStored dropped_output;
    std::map<JobId, TaskSet> settling;  ///< Tasks that may be offered only then.
    Outbox mail{{Role::queue}};
    std::vector<JobId> finished;
    std::optional<Settings> settings;
    std::optional<JobId> first_submitted;
    std::vector<JobId> purged;
    DependencyNews reviewed;  ///< For the policy, after the offers of `settling`.

    bool is_awaited();
    bool is_empty();
  };

  struct Withdrawal {
    Withdraw message;
    std::optional<Caller> caller;
    Verb verb = Verb::cancel;
    Done done;
  };

  struct Waiter {
    Caller caller;
    Wait request;
    TimePoint deadline{};
    std::size_t target = 0;  ///< All before this one have ended.
  };

  /// An `Explain` or a `UsePreset` that awaits the policy.
  struct Inquiry {
    Caller caller;
    TimePoint deadline{};
    std::optional<Explanations> answers;  ///< Unset for a `UsePreset`.
    std::vector<std::size_t> asked;       ///< The places of the answers that the policy is to give.
  };

  struct Running {
    TaskId task;
    AttemptRow row;

    bool is_here() const { return row.instance.empty(); }
  };

  /// The reply to a `Control`, while the children that have its tasks have yet to take it in.
  struct ParkedReply {
    Caller caller;
    Done done;
    std::set<JobId> jobs;
    TimePoint deadline{};
  };

  struct InputSearch {
    TaskSet asked;
    TaskSet found;
  };

  /// Some of a job's tasks, as a request names them.
  struct Selection {
    Job* job = nullptr;
    TaskSet tasks;
  };

  // queue.cpp
  void begin(Outbox& out);
  void look_up(Lookup lookup, Outbox& out);
  void on_lookup(Lookup& lookup, Outbox& out);
  void on_dropped(const Dropped& dropped, Outbox& out);
  void on_written(Batch batch, Outbox& out);
  void on_status(const Caller& caller, const GetStatus& request, Outbox& out);
  void on_set_drained(const Caller& caller, SetDrained& request, Outbox& out);

  void apply(Job& job, const Review& review);
  void review_dependants();
  /// Drops all that is kept for a job that has left memory.
  void forget(JobId job);
  void write(Outbox& out);

  TimePoint answer_waiters(Outbox& out);
  bool has_ended(Waiter& waiter);
  /// The first of the ids that was never given out.
  std::optional<JobId> find_unknown(const std::vector<JobId>& ids) const;
  bool in_memory(const std::vector<JobId>& ids);

  // offers.cpp
  /// Returns when the next delayed job arrives.
  TimePoint make_offers(Outbox& out);
  /// `most` is how many of its tasks may be offered or run at once, or 0 for any number.
  TaskSet offerable(const Job& job, std::uint32_t most) const;
  /// The tasks that wait for nothing but their inputs, their `-j` and a place.
  TaskSet unhindered(const Job& job) const;
  bool could_exceed_its_limit(const Job& job) const;
  void add_offer(Job& job, TaskSet tasks, Offer& offer, Ready& ready);
  /// Takes the tasks that are to avoid some workers out of the entry, into entries of their own.
  void split_off_retries(Ready::Job& entry, const Offer::Job& offered, Ready& ready) const;

  // inputs.cpp
  static bool awaits_inputs(const Job& job);
  void look_for_inputs(const Job& job, Outbox& out);
  void on_inputs_found(const InputsFound& answer, Outbox& out);

  // sizing.cpp
  /// By its category, and by those of its tasks that have outgrown a guess.
  Footprint known_need(const Job& job) const;
  /// No more than the worker has that comes closest, so that a guess never keeps a job waiting.
  Footprint cut_to_workers(const Request& stated, const Footprint& wanted) const;
  Request sized_request(const Job& job) const;
  /// Takes back the tasks whose request has changed, to offer them again.
  void review_sizes(Outbox& out);
  /// Returns whether the task has outgrown a guess, and can have more.
  bool raise_guess(Job& job, Position position, const Request& granted, const Result& result);
  /// Returns whether the task's inputs were too large for its worker, and another could hold them.
  bool seek_larger_disk(Job& job, const Request& granted, const Result& result, Outbox& out);
  /// For a task that has ended.
  void learn_from(Job& job, Position position, const Result& result);

  // inquiries.cpp
  void on_use_preset(const Caller& caller, UsePreset& request, Outbox& out);
  void on_trial(Trial& trial, Outbox& out);
  void explain(const Caller& caller, const Explain& request, Outbox& out);
  /// Its reason is `none` if nothing on the queue's side holds the task up.
  Explanation explain_unready(const Job& job, Position position, bool brief);
  void on_findings(TaskExplanations& findings, Outbox& out);
  TimePoint give_up_on_inquiries(Outbox& out);
  JobRef ref_of(const TaskId& task);

  // children.cpp
  /// Returns when it must be called again.
  TimePoint tend_children(Outbox& out);
  void announce_children(Outbox& out);
  /// Empty if the job can be one of this instance's.
  std::string check_nesting(const JobOptions& options);
  /// Only for a child.
  bool fits_slice(const Request& request) const;
  /// Empty unless this instance is a child, and too small for that.
  std::string check_size(const Request& request) const;
  void on_child_started(const Running& attempt, bool recovered);
  void on_child_ended(JobId child);
  void on_reached(const ChildId& child);
  void on_from_child(std::uint64_t number, FromChild& answer, Outbox& out);
  void ask(const Ward& ward, ToChild::Request request, AttemptId portion = {});
  /// Numbers that no epoch has used, nor the policy for an attempt. Returns the first.
  std::uint64_t take_numbers(std::uint64_t count = 1);
  std::string path_of(JobId child);

  // stopping.cpp
  void on_stop(const Caller& caller, const Stop& request, Outbox& out);
  void advance_stop(Outbox& out);
  void on_child_drained(const Ward& ward, Outbox& out);
  void on_parent_gone(Outbox& out);

  // resizing.cpp
  void on_resize(const Caller& caller, const Resize& request, Outbox& out);
  void set_size(const Caller& caller, Job& job, const Resize& request, Outbox& out);
  void regrant(Ward& ward, const Resources& each, std::uint32_t nodes, Outbox& out);
  void on_regranted(AllocationResized& news, Outbox& out);
  TimePoint advance_size(Ward& ward, Outbox& out);
  /// What the child may use: no more than it is to have, nor than it holds.
  Request usable_by(const Ward& ward);
  SetSlices shape_of(const Ward& ward);
  void on_reshape(const Caller& caller, SetSlices& shape, Outbox& out);

  // lending.cpp
  /// Whether a child that runs, or is about to, is large enough for such a task.
  bool has_takers(const Request& request, const Spreading& learned = {});
  /// How many such tasks fit in what the children leave of the workers.
  std::int64_t spare_slots(const Request& request) const;
  /// What the child has on the workers that the task's `--require` allows.
  Request usable_for(const Ward& ward, const Request& task);
  /// How many of the spread job's tasks may be offered here or run here; 0 if only children's.
  std::int64_t own_share(const Job& job);
  TimePoint lend(Outbox& out);
  /// `room` is the CPUs of each child that earlier jobs have left.
  void lend(Job& job, std::map<JobId, std::int64_t>& room);
  Taker describe_taker(const Job& job, const Ward& ward, std::int64_t room);
  void make_portions(Job& job, Ward& ward, TaskSet tasks);
  void add_loan(const Job& job, const Portion& portion, Batch batch);
  void want_back(Job& job, JobId child, std::int64_t count);
  /// Its reason is `none` if the task is for this instance's own workers.
  Explanation explain_spread(const Job& job, Position position);

  // loans.cpp
  /// Tells the children whatever they have yet to hear about the job's portions.
  void instruct(Job& job);
  Submit submission_of(const Job& job, const Portion& portion);
  TimePoint send_parked_replies();
  Portion* find_portion(AttemptId id);
  void on_accepted(AttemptId id, JobId there);
  void collect(Ward& ward);
  void on_collected(Ward& ward, Collected& page, Outbox& out);
  void take_in(PortionNews& news, Outbox& out);
  /// For tasks that the child is done with, with no result or after one.
  void close(Job& job, Portion& portion, const TaskSet& tasks, bool may_have_run, Outbox& out);
  void write_off(const Ward& ward, bool records_lost, Outbox& out);
  void drop_closed_portions(Job& job);

  // borrowing.cpp
  /// Those of a portion that are to go back to the parent unless they have started.
  TaskSet unwanted(const Job& job) const;
  void give_back(Outbox& out);
  void report_to_parent();

  // storage.cpp
  void on_stalled(const Stalled& stalled, Outbox& out);
  void retract(JobId first);
  /// Sends mail that awaited a batch, if its client should hear now. Says whether it has.
  bool send_despite(const Stalled& stalled, JobId first_retracted, Envelope& envelope,
                    Outbox& out) const;
  void purge(const Lookup& lookup, const Purge& request);

  // submit.cpp
  void on_submit(const Caller& caller, Submit& request, Outbox& out);
  void submit(const Caller& caller, Submit& request, std::optional<JobId> made_before, Outbox& out);
  std::string check_dependencies(const Submit& request);
  std::vector<std::string> describe_misfits(const Submit& request) const;
  /// Empty if the present workers could hold it.
  std::string describe_misfit(const Request& request) const;

  // control.cpp
  void on_control(const Caller& caller, Control& request, Outbox& out);
  void control(const Caller& caller, const Control& request, const std::vector<StoredJob>& stored,
               Outbox& out);
  void cancel(const Selection& selection, Reason reason, Withdrawal& withdrawal);
  void hold(const Selection& selection, Withdrawal& withdrawal);
  void release(const Selection& selection, Done& done);
  void update(const Selection& selection, const Control& request, Withdrawal& withdrawal);
  void retry(const std::vector<Selection>& selections, const Control& request,
             const std::vector<StoredJob>& stored, Withdrawal& withdrawal);
  TaskSet reopen(Job& job, const StoredJob& stored, const TaskSet& among,
                 const std::vector<State>& states, std::optional<Reason> reason);
  void change_options(Job& job, JobOptions options, Withdrawal& withdrawal);
  TaskSet retry_named(Job& job, const StoredJob& stored, const TaskSet& tasks,
                      const Control& request, Withdrawal& withdrawal);
  /// Takes the tasks back from the policy and the resource actor.
  static void take_back(Job& job, const TaskSet& tasks, Withdraw& message);
  void withdraw(Withdrawal withdrawal, Outbox& out);
  void on_withdrawn(Serial serial);
  void record_limits(const Withdraw& change);
  /// Before more CPUs are admitted.
  void restore_limits(Outbox& out);

  // attempts.cpp
  void on_progress(Progress& progress, Outbox& out);
  void on_started(Progress::Started& started);
  void on_ended(Progress::Ended& ended, Outbox& out);
  /// Decides what becomes of the task.
  void conclude(Running&& attempt, const Result& result, Outbox& out,
                std::optional<WorkerId> failed_on = {});
  /// Whether a worker's full disk has failed the task, and a worker that it has not tried could run
  /// it.
  bool may_evade_full_disk(const Job& job, const Result& result, const History& history) const;
  void fail_fast(Job& job, Outbox& out);
  void count_end(const AttemptRow& attempt, const Result& result);
  std::vector<std::string> names_of(const std::vector<Part>& parts) const;
  void add_worker(WorkerInfo worker);
  void remove_worker(WorkerId worker);
  void record_starts();
  static void mark_running(Job& job, Position position);

  Settings settings_;
  std::uint64_t refused_ = 0;  ///< As the policy last said.
  Site site_;
  std::optional<Recovery> recovery_;  ///< Until the epoch has begun.
  TimePoint now_{};

  bool recovered_ = false;
  std::optional<StopMode> stopping_;
  std::vector<Caller> stoppers_;
  std::optional<Caller> drainer_;  ///< The parent, which waits for the tasks before it stops this.
  bool stops_when_empty_ = false;
  bool halted_ = false;
  bool quitting_ = false;

  std::optional<std::vector<ChildRow>> announced_children_;
  std::map<JobId, Ward> wards_;
  std::map<AttemptId, Loan> loans_;
  std::map<JobId, Spreading> spreadings_;
  bool must_lend_ = false;
  bool has_news_for_children_ = false;  ///< In the open batch, which is therefore urgent.
  TimePoint next_lending_ = never;
  Errands errands_;
  std::uint64_t last_number_;
  std::vector<ParkedReply> parked_;
  std::map<std::uint64_t, std::pair<Caller, Resize>> resizes_;  ///< By their `ResizeAllocation`.
  std::uint64_t shape_serial_ = 0;                              ///< Of the parent's latest.

  Categories categories_;
  std::set<std::string> changed_categories_;
  bool must_review_all_sizes_ = false;
  std::map<JobId, InputSearch> input_searches_;

  Jobs jobs_;
  DependencyReporter dependency_reporter_;
  JobId next_job_;
  TimePoint last_submitted_{};  ///< The order goes by this time, so it must never go back.
  std::set<std::pair<TimePoint, JobId>> delayed_;
  std::unordered_map<AttemptId, Running> running_;
  std::map<WorkerId, WorkerInfo> workers_;
  std::size_t emulated_workers_ = 0;
  std::int64_t cpus_milli_ = 0;  ///< Of all the workers.
  /// Jobs that were offered past their `-j`, because the workers could not run more than that
  /// anyway. Otherwise each of their tasks is offered only as another ends, which costs a round
  /// trip.
  std::set<JobId> offered_past_limit_;
  std::deque<std::pair<std::string, JobId>> recent_tokens_;

  std::string storage_problem_;  ///< While the journal is stalled.
  std::set<JobId> purging_;  ///< The journal may still send these, until their purge is durable.
  std::uint64_t dropped_ = 0;
  Batch durable_ = 0;
  Commitment next_;
  std::deque<Commitment> committing_;
  Serial serial_ = 0;
  std::deque<Withdrawal> withdrawals_;
  std::vector<AttemptId> unrecorded_starts_;
  std::vector<AttemptId> discards_;
  std::vector<JobId> retired_;
  std::vector<Waiter> waiters_;
  std::vector<Query> queries_;
  std::vector<std::pair<Caller, Explain>> explains_;
  std::map<std::uint64_t, Inquiry> inquiries_;
  std::uint64_t inquiries_made_ = 0;

  Account counted_;  ///< Since `give_counts`, like the next two.
  Histogram waits_;
  std::int64_t failures_ = 0;
  RunningTime running_time_;
};

}  // namespace rota::queue
