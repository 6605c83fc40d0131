#include "core/queue/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/model/text.hpp"
#include "core/queue/overview.hpp"
#include "core/queue/purge.hpp"

namespace rota::queue {
namespace {

/// Returns the ids of the unfinished jobs, as ranges.
std::vector<Target> unfinished_ranges(const jobs::JobTable& jobs) {
  std::vector<Target> ranges;
  for (const auto& [id, job] : jobs.all()) {
    if (job.is_finished()) continue;
    if (ranges.empty() || raw(ranges.back().last) + 1 != raw(id)) ranges.push_back({.first = id});
    ranges.back().last = id;
  }
  return ranges;
}

}  // namespace

Queue::Queue(Recovery recovery, Settings settings, Site site)
    : numbers_(recovery.epoch),
      jobs_(recovery.next_job, recovery.totals),
      commits_(jobs_),
      attempts_(jobs_),
      dependants_(jobs_, commits_),
      withdrawals_(jobs_, commits_, attempts_, phase_),
      sizer_(jobs::Categories{std::move(recovery.categories)}, jobs_, workers_, withdrawals_),
      groups_(std::move(recovery.groups), jobs_),
      outcomes_(jobs_, commits_, workers_, withdrawals_, sizer_, groups_),
      readiness_(jobs_, commits_, outcomes_, numbers_),
      tree_(std::move(site), jobs_, commits_, workers_, attempts_, dependants_, withdrawals_,
            sizer_, outcomes_, readiness_, numbers_, phase_),
      reports_(jobs_, commits_, workers_, attempts_, dependants_, outcomes_),
      offers_(jobs_, workers_, withdrawals_, sizer_, readiness_, phase_, tree_),
      policy_(std::move(settings), jobs_, commits_, workers_, sizer_, phase_, tree_),
      expectations_(jobs_),
      submissions_(jobs_, commits_, workers_, dependants_, phase_, tree_, policy_.settings()),
      controls_(jobs_, commits_, workers_, dependants_, withdrawals_, tree_),
      queries_(jobs_, commits_),
      maintenance_(std::move(recovery.worker_notes), jobs_, commits_, workers_, phase_,
                   tree_.site()),
      shutdown_(jobs_, commits_, withdrawals_, phase_, tree_),
      recovery_(std::move(recovery)) {}

void Queue::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  if (recovery_) begin(now, out);
  const auto caller = envelope.caller();
  // clang-format off
  handle_as<Role::queue>(envelope.message,
      // These are the clients' requests.
      [&](Submit& request) { on_submit(caller, std::move(request), now, out); },
      [&](Control& request) { on_control(caller, std::move(request), now, out); },
      [&](Purge& request) { look_up({caller, std::move(request)}, now, out); },
      [&](Reported& request) { on_reported(caller, std::move(request)); },
      [&](Wait& request) { queries_.add_waiter(caller, std::move(request), now); },
      [&](ListTasks& request) { queries_.add({caller, std::move(request)}); },
      [&](ListUnreported& request) { queries_.add({caller, request}); },
      [&](AwaitCleanup& request) { queries_.add({caller, request}); },
      [&](ReadOutput& request) { queries_.add({caller, std::move(request)}); },
      [&](BackUp& request) { queries_.add({caller, std::move(request)}); },
      [&](AwaitResults& request) { queries_.add({caller, std::move(request)}); },
      [&](FetchResults& request) { queries_.add({caller, std::move(request)}); },
      [&](Explain& request) { policy_.on_explain(caller, std::move(request)); },
      [&](Expect& request) { on_expect(caller, request, now, out); },
      [&](GetGroups&) { out.reply(caller, groups_.describe(attempts_, now)); },
      [&](GetOverview& request) { on_get_overview(caller, request, now, out); },
      [&](GetStatus& request) { on_get_status(caller, request, now, out); },
      [&](Stop& request) { shutdown_.on_stop(caller, request, out); },
      [&](UsePreset& request) { policy_.on_use_preset(caller, std::move(request), now, out); },
      [&](SetDrained& request) { maintenance_.on_set_drained(caller, std::move(request), out); },
      [&](RemoveWorkers& request) { maintenance_.on_remove(caller, request, out); },
      [&](Resize& request) { tree_.on_resize(caller, request, now, out); },
      [&](Collect& request) { queries_.add({caller, request}); },
      [&](SetSlices& request) { on_set_slices(caller, std::move(request), out); },

      // These come from the resource actor.
      [&](Progress& news) { on_progress(news, now, out); },
      [&](Withdrawn& news) { on_withdrawn(news, now); },
      [&](Halted&) { shutdown_.on_halted(policy_.plugin().keeps_state, now, out); },

      // These come from the policy.
      [&](PolicyState& news) { policy_.on_policy_state(std::move(news)); },
      [&](TaskExplanations& news) { policy_.on_task_explanations(std::move(news), now, out); },
      [&](StateNews& news) { on_state_news(std::move(news)); },
      [&](ExpectJobs& news) { expectations_.on_answer(std::move(news), out); },
      [&](TryPreset& news) { policy_.on_trial(std::move(news), out); },

      // These come from the journal.
      [&](Written& news) { on_written(news.batch, now, out); },
      [&](Stalled& news) { on_stalled(news, now, out); },
      [&](Lookup& news) { on_looked_up(news, now, out); },

      // These come from the file server and the routers.
      [&](InputsFound& news) { on_inputs_found(news, now, out); },
      [&](ChildConnected& news) { tree_.on_child_connected(news.child); },
      [&](ChildExited& news) { tree_.on_child_exited(news, now, out); },
      [&](FromChild& news) { tree_.on_child_answered(caller.request, std::move(news), now, out); },
      [&](Disconnected& news) { on_disconnected(news, out); },
      [&](Dropped& news) { on_dropped(news, out); });
  // clang-format on
}

TimePoint Queue::on_idle(TimePoint now, Outbox& out) {
  if (recovery_) begin(now, out);
  // These steps may still change jobs, so they come before the batch is closed.
  reports_.send_discards(out);
  dependants_.review_prerequisites(now);
  sizer_.review(out);
  auto of_children = tree_.take_progress(now);
  for (auto& started : of_children.started) on_started(std::move(started), now);
  for (const auto& ended : of_children.ended) {
    if (reports_.on_ended(ended, now, out)) tree_.on_child_ended(ended.task.job);
  }
  auto wake = tree_.advance(now, out);
  write(now, out);
  wake = std::min(wake, shutdown_.give_up_on_state(now));
  if (shutdown_.advance(out)) write(now, out);
  if (phase_.is_stopping())
    wake = std::min(wake,
                    shutdown_.give_up_on_children(policy_.settings().worker_timeout(), now, out));

  // The policy hears of tasks first, and only then of their dependencies or of questions on them.
  wake = std::min(wake, offers_.make(now, out));
  dependants_.send_news(out);
  policy_.explain_all(now, out);

  wake = std::min(wake, queries_.send_due(now, out));
  wake = std::min(wake, expectations_.give_up_on_overdue(now, out));
  return std::min(wake, policy_.give_up_on_overdue(now, out));
}

void Queue::on_wall_clock_set(WallClock clock) {
  jobs_.set_wall_clock(clock);
  attempts_.on_wall_clock_set();
}

void Queue::begin(TimePoint now, Outbox& out) {
  auto recovery = std::move(*recovery_);
  recovery_.reset();
  Begin begin{.epoch = recovery.epoch,
              .settings = policy_.settings(),
              .site = tree_.site(),
              .workers = recovery.workers,
              .task_keys = std::move(recovery.task_keys)};
  if (recovery.last_alive != WallTime{})
    begin.last_alive = jobs_.wall_clock().to_steady(recovery.last_alive);
  for (auto& worker : recovery.workers) workers_.add(std::move(worker));
  // Jobs wait in the order of their submission, whatever times the wall clock gave them.
  auto latest = now;
  for (auto stored = recovery.jobs.rbegin(); stored != recovery.jobs.rend(); ++stored)
    latest = jobs_.load(*stored, latest).submitted;
  for (const auto& stored : recovery.jobs) recover_job(stored, begin.running, now);
  auto cancellations = withdrawals_.unfinished_cancellations();
  for (const auto& stored : recovery.jobs) resume_job(stored, recovery.backup_epoch, now, out);
  out.send(Role::policy, Begin{.epoch = begin.epoch,
                               .settings = begin.settings,
                               .site = begin.site,
                               .plugin_states = std::move(recovery.plugin_states)});
  out.send(Role::resource, std::move(begin));
  withdrawals_.send(std::move(cancellations), out);
}

void Queue::recover_job(const StoredJob& stored, std::vector<Attempt>& running, TimePoint now) {
  auto& job = jobs_.at(stored.id);
  const auto& options = job.options();
  for (const auto& stored_attempt : stored.running) {
    const auto& attempt = reports_.restore(job, stored_attempt, now);
    if (!attempt.runs_here()) continue;
    const auto& row = attempt.row;
    if (options.child) tree_.on_child_started(attempt, /*is_recovered=*/true);
    if (row.parts.empty()) continue;  // The attempt of an elastic child may need no worker.
    running.push_back({.id = row.id,
                       .task = attempt.task,
                       .number = row.number,
                       .request = row.request,
                       .parts = row.parts,
                       .start = attempt.start,
                       .backfilled = row.backfilled,
                       .may_run_again = options.requeue,
                       .facts = job.facts,
                       .priority = options.priority});
    if (!options.child) continue;
    running.back().lease = options.child->lease_kind();
    running.back().child =
        options.child->id_of(job.id, row.number).number_below(tree_.site().instance);
  }
  jobs_.mark_offerable(job);
}

void Queue::resume_job(const StoredJob& stored, std::uint64_t backup_epoch, TimePoint now,
                       Outbox& out) {
  auto& job = jobs_.at(stored.id);
  if (stored.damaged) job.flags.portions.clear();
  tree_.on_job_recovered(job, backup_epoch, now, out);
  dependants_.on_blocked(job);
  if (!stored.damaged || job.is_finished()) return;
  out.notice(fmt::format("job {} cannot be read from the journal, and fails", raw(job.id)));
  jobs_.end_tasks(job, job.waiting(), State::failed, Reason::damaged, now);
}

void Queue::on_submit(const Caller& caller, Submit&& request, TimePoint now, Outbox& out) {
  if (auto lookup = submissions_.on_submit(caller, std::move(request), now, out))
    look_up(std::move(*lookup), now, out);
}

void Queue::on_control(const Caller& caller, Control&& request, TimePoint now, Outbox& out) {
  if (auto lookup = controls_.on_control(caller, std::move(request), now, out))
    look_up(std::move(*lookup), now, out);
}

void Queue::on_get_status(const Caller& caller, const GetStatus& request, TimePoint now,
                          Outbox& out) {
  write(now, out);  // This brings the totals up to date.
  Status status{.site = tree_.site(),
                .settings = policy_.settings(),
                .phase = phase_.name(),
                .tasks = jobs_.totals().all,
                .workers = workers_.all().size(),
                .refused = policy_.plugin().refused,
                .dropped = dropped_messages_,
                .storage_problem = commits_.storage_problem(),
                .in_portions = jobs_.totals().in_portions,
                .state_warning = policy_.plugin().state_warning,
                .expects_run_times = policy_.plugin().expects_run_times};
  if (request.with_unfinished) status.unfinished = unfinished_ranges(jobs_);
  if (request.with_gone_workers) status.gone_workers = maintenance_.gone_workers();
  out.reply(caller, std::move(status));
}

void Queue::on_get_overview(const Caller& caller, const GetOverview& request, TimePoint now,
                            Outbox& out) {
  write(now, out);  // This brings the jobs' counts up to date.
  out.reply(caller, make_overview(request, jobs_, attempts_));
}

void Queue::on_expect(const Caller& caller, const Expect& request, TimePoint now, Outbox& out) {
  if (policy_.plugin().expects_run_times) {
    expectations_.on_expect(caller, request, now, out);
  } else {
    out.reply(caller, Expected{});
  }
}

void Queue::on_reported(const Caller& caller, Reported&& request) {
  jobs_.record(std::move(request));
  commits_.after_commit().reply(caller, Done{});
}

void Queue::on_set_slices(const Caller& caller, SetSlices&& request, Outbox& out) {
  if (request.machines != workers_.machines()) {
    workers_.set_machines(request.machines);
    sizer_.on_capacity_changed();
    tree_.on_workers_changed();
  }
  // The limits are restored before the resource actor hears of more CPUs.
  Outbox later{{Role::queue}};
  tree_.on_set_slices(caller, std::move(request), later);
  offers_.restore_limits(out);
  std::ranges::move(later.envelopes(), std::back_inserter(out.envelopes()));
}

void Queue::on_progress(Progress& progress, TimePoint now, Outbox& out) {
  for (auto& worker : progress.joined) on_worker_joined(std::move(worker), out);
  if (!progress.joined.empty()) offers_.restore_limits(out);
  for (auto& started : progress.started) on_started(std::move(started), now);
  for (auto& news : progress.resized) tree_.on_allocation_resized(std::move(news), out);
  for (auto& chunk : progress.output) reports_.on_output(std::move(chunk));
  for (const auto& ended : progress.ended) {
    if (!tree_.keep_end(ended)) reports_.on_ended(ended, now, out);
  }
  tree_.on_lease_news(progress);
  for (const auto worker : progress.left)
    on_worker_left(worker, std::ranges::count(progress.lost, worker) > 0, now);
  if (progress.recovered && !phase_.has_recovered()) {
    phase_.finish_recovery();
    withdrawals_.send(withdrawals_.unfinished_cancellations(), out);
  }
}

void Queue::on_started(Progress::Started&& started, TimePoint now) {
  const auto* attempt = reports_.on_started(std::move(started), now);
  if (attempt != nullptr && jobs_.children().contains(attempt->task.job))
    tree_.on_child_started(*attempt, /*is_recovered=*/false);
}

void Queue::on_worker_joined(WorkerInfo&& worker, Outbox& out) {
  maintenance_.on_joining(worker, out);
  tree_.on_workers_changed();
  commits_.admit_after_commit(worker.id);
  jobs_.record(worker);
  workers_.add(std::move(worker));
  sizer_.on_capacity_changed();
}

void Queue::on_worker_left(WorkerId worker, bool is_lost, TimePoint now) {
  if (const auto* known = workers_.find(worker)) {
    const auto info = *known;
    workers_.remove(worker);
    maintenance_.on_left(info, is_lost, now);
    sizer_.on_capacity_changed();
  }
  tree_.on_workers_changed();
  jobs_.record(record::WorkerLeft{worker});
}

void Queue::on_withdrawn(const Withdrawn& news, TimePoint now) {
  for (auto& reply : withdrawals_.on_withdrawn(news, now)) tree_.delay_reply(std::move(reply), now);
}

void Queue::on_state_news(StateNews&& news) {
  if (news.kind == StateNews::Kind::all_sent) {
    shutdown_.on_state_sent();
  } else {
    jobs_.record(std::move(news));
  }
}

void Queue::on_inputs_found(const InputsFound& answer, TimePoint now, Outbox& out) {
  auto* job = jobs_.find(answer.job);
  if (job != nullptr && readiness_.on_inputs_found(*job, answer, tree_.withheld(*job), now, out))
    tree_.reconsider_spreading();
}

void Queue::on_disconnected(const Disconnected& event, Outbox& out) {
  queries_.on_disconnected(event.peer);
  policy_.on_disconnected(event.peer, out);
  out.send(Role::journal, event);
}

void Queue::on_dropped(const Dropped& dropped, Outbox& out) {
  ++dropped_messages_;
  // The notices come ever more seldom, so that a flood cannot fill the log.
  if (!std::has_single_bit(dropped_messages_)) return;
  out.notice(
      fmt::format("dropped a message ({} so far): {}", dropped_messages_, printable(dropped.why)));
}

void Queue::write(TimePoint now, Outbox& out) {
  dependants_.review_prerequisites(now);
  attempts_.record_changes();
  groups_.record_changes();
  tree_.before_write();
  dependants_.before_write();
  commits_.write(phase_.is_stopping(), out);
}

void Queue::look_up(Lookup lookup, TimePoint now, Outbox& out) {
  write(now, out);
  out.send(Role::journal, std::move(lookup));
}

// A job that is not in memory now has not changed since the journal read it: it leaves memory only
// after `Written`, and the journal sends its answers in order.
void Queue::on_looked_up(Lookup& lookup, TimePoint now, Outbox& out) {
  std::erase_if(lookup.jobs, [&](const auto& job) { return commits_.is_being_purged(job.id); });
  for (const auto& stored : lookup.jobs) jobs_.load(stored, now);
  handle(
      lookup.request,
      [&](Submit& request) {
        submissions_.submit(lookup.caller, std::move(request), lookup.first_of_token, now, out);
      },
      [&](const Control& request) {
        controls_.apply(lookup.caller, request, lookup.jobs, now, out);
      },
      [&](const Purge& request) { purge_jobs(lookup, request, tree_, jobs_, commits_); });
}

void Queue::on_written(Batch batch, TimePoint now, Outbox& out) {
  // Dependants are reviewed before any job that they would look at can leave memory.
  dependants_.review_prerequisites(now);
  auto released = commits_.on_written(batch, out);
  if (released.settings) policy_.on_preset_committed(std::move(*released.settings));
  dependants_.on_committed(released.dependency_news);
  for (const auto id : released.evicted.jobs) forget(id);
  offers_.retire(released.evicted.once_offered);
}

void Queue::on_stalled(const Stalled& stalled, TimePoint now, Outbox& out) {
  commits_.on_stalled(stalled, out);
  write(now, out);
  const auto first = commits_.first_unconfirmed_job();
  for (auto id = raw(first); id < raw(jobs_.next_id()); ++id) forget(JobId{id});
  submissions_.retract(first);
  withdrawals_.retract(first);
  commits_.retract(first, stalled, phase_.is_stopping(), out);
  write(now, out);
  shutdown_.on_stalled(stalled, out);
}

void Queue::forget(JobId job) {
  dependants_.on_finished(job);
  readiness_.forget(job);
  tree_.forget(job);
  offers_.forget(job);
}

std::size_t Queue::job_entries() const {
  return jobs_.all().size() + dependants_.job_entries() + readiness_.job_entries() +
         tree_.job_entries() + offers_.job_entries();
}

void Queue::check_invariants() const {
  if (recovery_) return;  // The jobs have yet to be loaded.
  workers_.check_invariants();
  jobs_.check_invariants();
  commits_.check_invariants();
  attempts_.check_invariants();
  withdrawals_.check_invariants();
  readiness_.check_invariants();
  tree_.check_invariants();
  offers_.check_invariants();
}

}  // namespace rota::queue
