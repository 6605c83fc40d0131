#include "core/queue/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/model/text.hpp"

namespace rota::queue {
namespace {

constexpr Duration longest_wait = std::chrono::seconds{60};
/// Past this many, `wait` is answered at once, and its client asks again.
constexpr std::size_t most_waiters = 10'000;
/// The policy has the lower half of each epoch's attempt ids.
constexpr std::uint64_t first_own_number = std::uint64_t{1} << 39U;

}  // namespace

bool Queue::Commitment::is_awaited() {
  return !verdicts.admitted.empty() || !verdicts.permitted.empty() || !settling.empty() ||
         !mail.envelopes().empty();
}

bool Queue::Commitment::is_empty() {
  return !is_awaited() && reviewed.empty() && verdicts.recorded.empty() &&
         dropped_output.receipts.empty();
}

Queue::Queue(Recovery recovery, Settings settings, Site site)
    : settings_(std::move(settings)),
      site_(std::move(site)),
      last_number_(raw(attempt_id(recovery.epoch, first_own_number))),
      categories_(std::move(recovery.categories)),
      jobs_(recovery.totals),
      next_job_(recovery.next_job) {
  if (recovery.shape && recovery.shape->attempt != site_.attempt) recovery.shape.reset();
  if (recovery.shape) {
    site_.slice = recovery.shape->size;
    shape_serial_ = recovery.shape->serial;
  }
  recovery_ = std::move(recovery);
}

void Queue::begin(Outbox& out) {
  auto recovery = std::exchange(recovery_, std::nullopt).value_or(Recovery{});
  Begin begin{recovery.epoch, settings_,      site_.folder,       recovery.workers, {},
              site_.path,     recovery.shape, recovery.last_alive};
  for (auto& worker : recovery.workers) add_worker(std::move(worker));
  Withdrawal unfinished_cancels{.message = {.stop = true}};
  for (auto& stored : recovery.jobs) {
    auto& job = jobs_.load(stored);
    last_submitted_ = std::max(last_submitted_, job.submitted);
    for (auto& attempt : stored.running) {
      const auto& row = attempt.row;
      const bool is_child = job.options().child != nullptr;
      mark_running(job, attempt.task.position);
      const auto& running = running_[row.id] = {attempt.task, row};
      if (!running.is_here()) continue;
      begin.running.push_back({row.id, attempt.task, row.number, row.request, row.parts, row.start,
                               row.backfilled, is_child});
      running_time_.add(row.start, now_, 1);
      if (is_child) on_child_started(running, true);
    }
    if (!job.flags.cancelling.empty()) {
      unfinished_cancels.message.tasks.emplace_back(job.id, job.flags.cancelling);
    }
    jobs_.stir(job);
  }
  // Once their dependants are in memory too.
  for (const auto& stored : recovery.jobs) {
    auto& job = *jobs_.find(stored.id);
    if (stored.damaged) job.flags.portions.clear();
    for (const auto& portion : job.flags.portions) add_loan(job, portion, 0);
    dependency_reporter_.on_blocked(jobs_, job);
    if (!stored.damaged || job.is_finished()) continue;
    out.notice(fmt::format("job {} cannot be read from the journal, and fails", raw(job.id)));
    jobs_.end(job, job.waiting(), State::failed, Reason::damaged, now_);
  }
  out.send(Role::policy, Begin{begin.epoch, settings_, site_.folder, {}, {}});
  out.send(Role::resource, std::move(begin));
  withdraw(std::move(unfinished_cancels), out);
}

void Queue::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  now_ = now;
  if (recovery_) begin(out);
  const auto caller = envelope.caller();
  handle_as<Role::queue>(
      envelope.message, [&](Progress& progress) { on_progress(progress, out); },
      [&](const Written& written) { on_written(written.batch, out); },
      [&](const Stalled& stalled) { on_stalled(stalled, out); },
      [&](const Dropped& dropped) { on_dropped(dropped, out); },
      [&](Purge& request) {
        look_up({caller, std::move(request)}, out);
      },
      [&](const Withdrawn& withdrawn) { on_withdrawn(withdrawn.serial); },
      [&](Submit& request) { on_submit(caller, request, out); },
      [&](Control& request) { on_control(caller, request, out); },
      [&](Lookup& lookup) { on_lookup(lookup, out); },
      [&](const GetStatus& request) { on_status(caller, request, out); },
      [&](SetDrained& request) { on_set_drained(caller, request, out); },
      [&](Explain& request) { explains_.emplace_back(caller, std::move(request)); },
      [&](TaskExplanations& findings) { on_findings(findings, out); },
      [&](UsePreset& request) { on_use_preset(caller, request, out); },
      [&](Trial& trial) { on_trial(trial, out); },
      [&](PolicyState& state) {
        settings_ = std::move(state.settings);
        refused_ = state.refused;
        must_review_all_sizes_ = true;
      },
      [&](ListTasks& request) {
        queries_.push_back({caller, std::move(request)});
      },
      [&](const ListUnreported& request) {
        queries_.push_back({caller, request});
      },
      [&](Reported& news) {
        jobs_.record(std::move(news));
        next_.mail.reply(caller, Done{});
      },
      [&](ReadOutput& request) {
        queries_.push_back({caller, std::move(request)});
      },
      [&](Wait& request) {
        const auto patience = waiters_.size() < most_waiters ? longest_wait : Duration{};
        const auto deadline = now + std::min(request.patience, patience);
        waiters_.push_back({caller, std::move(request), deadline});
      },
      [&](Collect& request) {
        queries_.push_back({caller, request});
      },
      [&](FromChild& answer) { on_from_child(envelope.request, answer, out); },
      [&](const InputsFound& answer) { on_inputs_found(answer, out); },
      [&](const ChildConnected& news) { on_reached(news.child); },
      [&](const Resize& request) { on_resize(caller, request, out); },
      [&](SetSlices& shape) { on_reshape(caller, shape, out); },
      [&](const Disconnected& event) {
        if (event.peer == parent_as_client) on_parent_gone(out);
        std::erase_if(waiters_,
                      [&](const auto& waiter) { return waiter.caller.client == event.peer; });
        std::erase_if(inquiries_,
                      [&](const auto& entry) { return entry.second.caller.client == event.peer; });
        out.send(Role::journal, event);
      },
      [&](const Stop& request) { on_stop(caller, request, out); },
      [&](const Halted&) { halted_ = true; });
}

TimePoint Queue::on_idle(TimePoint now, Outbox& out) {
  now_ = now;
  if (recovery_) begin(out);
  if (!discards_.empty())
    out.send(Role::resource, Verdicts{.discarded = std::exchange(discards_, {})});
  review_dependants();
  review_sizes(out);
  const auto for_children = tend_children(out);
  give_back(out);
  write(out);
  advance_stop(out);
  const auto arrival = make_offers(out);
  if (auto news = dependency_reporter_.take_news(); !news.empty())
    out.send(Role::policy, std::move(news));
  // After the offers, so that the policy knows every task that it is asked about.
  for (const auto& [caller, request] : std::exchange(explains_, {})) explain(caller, request, out);
  // After the records, so that the journal answers from all that has happened.
  for (auto& query : std::exchange(queries_, {})) out.send(Role::journal, std::move(query));
  return std::min({arrival, for_children, answer_waiters(out), give_up_on_inquiries(out)});
}

void Queue::apply(Job& job, const Review& review) {
  // One that a child has is looked at again when it comes back.
  jobs_.end(job, review.broken - job.lent(), State::cancelled, Reason::dependency, now_);
  if (review.met.empty()) return;
  jobs_.touch(job);
  job.flags.blocked -= review.met;
  next_.settling[job.id] += review.met;
}

void Queue::review_dependants() {
  while (const auto ended = jobs_.take_ended()) {
    const auto* dependants = jobs_.dependants_of(ended->first);
    if (dependants == nullptr) continue;
    const auto& prerequisite = *jobs_.find(ended->first);
    if (prerequisite.is_finished()) dependency_reporter_.on_finished(prerequisite.id);
    for (const auto id : *dependants) {
      auto& job = *jobs_.find(id);
      apply(job, review_dependencies(jobs_, job, prerequisite, ended->second));
    }
  }
}

void Queue::write(Outbox& out) {
  review_dependants();
  record_starts();
  report_to_parent();
  if (next_.settling.empty()) {
    dependency_reporter_.on_reviewed(dependency_reporter_.take_ends());
  } else {
    next_.reviewed = dependency_reporter_.take_ends();
  }
  if (!jobs_.has_records() && next_.is_empty()) return;
  auto write = jobs_.take_write(next_.finished);
  write.urgent = std::exchange(has_news_for_children_, false) || next_.is_awaited() ||
                 stopping_.has_value() || std::ranges::any_of(next_.finished, [&](JobId id) {
                   const auto* job = jobs_.find(id);
                   return job != nullptr && (job->options().streamed || job->options().origin);
                 });
  next_.batch = write.batch;
  committing_.push_back(std::exchange(next_, {}));
  out.send(Role::journal, std::move(write));
}

void Queue::on_dropped(const Dropped& dropped, Outbox& out) {
  // Ever more seldom, so that a flood cannot fill the log.
  if (!std::has_single_bit(++dropped_)) return;
  out.notice(fmt::format("dropped a message ({} so far): {}", dropped_, printable(dropped.why)));
}

void Queue::on_written(Batch batch, Outbox& out) {
  if (!std::exchange(storage_problem_, {}).empty()) out.notice("the journal is written again");
  review_dependants();  // Before any job that they would look at can leave memory.
  durable_ = batch;
  Verdicts verdicts;
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  for (; !committing_.empty() && committing_.front().batch <= batch; committing_.pop_front()) {
    auto& done = committing_.front();
    append(verdicts.admitted, done.verdicts.admitted);
    append(verdicts.permitted, done.verdicts.permitted);
    append(verdicts.recorded, done.verdicts.recorded);
    append(out.envelopes(), done.mail.envelopes());
    for (const auto id : done.purged) purging_.erase(id);
    if (done.settings) {
      settings_ = std::move(*done.settings);
      refused_ = 0;
    }
    if (!done.dropped_output.receipts.empty())
      out.send(Role::resource, std::move(done.dropped_output));
    for (const auto& entry : done.settling) {
      if (auto* job = jobs_.find(entry.first)) jobs_.stir(*job);
    }
    dependency_reporter_.on_reviewed(done.reviewed);
    for (const auto finished : done.finished) {
      for (const auto id : jobs_.evict(finished, batch, retired_)) forget(id);
    }
  }
  if (!verdicts.admitted.empty() || !verdicts.permitted.empty() || !verdicts.recorded.empty()) {
    out.send(Role::resource, std::move(verdicts));
  }
}

void Queue::forget(JobId job) {
  offered_past_limit_.erase(job);
  spreadings_.erase(job);
  input_searches_.erase(job);
  dependency_reporter_.on_finished(job);
}

std::size_t Queue::job_entries() const {
  return jobs_.all().size() + offered_past_limit_.size() + spreadings_.size() +
         input_searches_.size() + dependency_reporter_.size();
}

bool Queue::has_ended(Waiter& waiter) {
  const auto& all = jobs_.all();
  for (; waiter.target < waiter.request.targets.size(); ++waiter.target) {
    const auto& target = waiter.request.targets[waiter.target];
    if (target.last >= next_job_) return true;  // The journal names the mistake.
    for (auto entry = all.lower_bound(target.first);
         entry != all.end() && entry->first <= target.last; ++entry) {
      const auto& job = entry->second;
      if (job.is_finished()) continue;
      if (!target.index) return false;
      const auto position = job.options().indices.position_of(*target.index);
      if (!position) return true;
      if (!job.completed.contains(*position) && !job.unsuccessful.contains(*position)) return false;
    }
  }
  return true;
}

TimePoint Queue::answer_waiters(Outbox& out) {
  auto wake = never;
  std::erase_if(waiters_, [&](Waiter& waiter) {
    // A stalled journal would say that they have not ended, and be asked again at once.
    if (now_ < waiter.deadline && (!storage_problem_.empty() || !has_ended(waiter))) {
      wake = std::min(wake, waiter.deadline);
      return false;
    }
    out.send(Role::journal, Query{waiter.caller, std::move(waiter.request)});
    return true;
  });
  return wake;
}

std::optional<JobId> Queue::find_unknown(const std::vector<JobId>& ids) const {
  const auto found =
      std::ranges::find_if(ids, [&](JobId id) { return id == JobId{} || id >= next_job_; });
  return found == ids.end() ? std::nullopt : std::optional{*found};
}

bool Queue::in_memory(const std::vector<JobId>& ids) {
  return std::ranges::all_of(ids, [&](JobId id) { return jobs_.find(id) != nullptr; });
}

void Queue::look_up(Lookup lookup, Outbox& out) {
  write(out);
  out.send(Role::journal, std::move(lookup));
}

// A job that is not in memory now has not changed since the journal read it: it leaves memory only
// after `Written`, and the journal sends its answers in order.
void Queue::on_lookup(Lookup& lookup, Outbox& out) {
  std::erase_if(lookup.jobs, [&](const StoredJob& stored) { return purging_.contains(stored.id); });
  for (auto& stored : lookup.jobs) jobs_.load(stored);
  handle(
      lookup.request,
      [&](Submit& request) { submit(lookup.caller, request, lookup.first_of_token, out); },
      [&](const Purge& request) { purge(lookup, request); },
      [&](const Control& request) { control(lookup.caller, request, lookup.jobs, out); });
}

void Queue::on_status(const Caller& caller, const GetStatus& request, Outbox& out) {
  write(out);  // It brings the totals up to date.
  const char* running = recovered_ ? "running" : "recovering";
  Status status{site_,
                settings_,
                stopping_ ? "stopping" : running,
                jobs_.totals().all,
                workers_.size(),
                {},
                refused_,
                dropped_,
                storage_problem_,
                jobs_.totals().borrowed};
  if (request.with_unfinished) {
    for (const auto& [id, job] : jobs_.all()) {
      if (job.is_finished()) continue;
      if (status.unfinished.empty() || raw(status.unfinished.back().last) + 1 != raw(id)) {
        status.unfinished.push_back({id, id, {}});
      }
      status.unfinished.back().last = id;
    }
  }
  out.reply(caller, std::move(status));
}

void Queue::on_set_drained(const Caller& caller, SetDrained& request, Outbox& out) {
  std::vector<WorkerInfo*> chosen;
  for (const auto& name : request.names) {
    const auto found =
        std::ranges::find(workers_, name, [](const auto& entry) { return entry.second.name; });
    if (found == workers_.end()) {
      out.reply(caller, Failure{"there is no worker " + in_quotes(name) +
                                    " (`rota workers` lists the workers)",
                                true});
      return;
    }
    chosen.push_back(&found->second);
  }
  for (auto* worker : chosen) {
    worker->drained = request.drained;
    jobs_.record(*worker);
  }
  next_.mail.pass_on(caller, Role::resource, std::move(request));
}

}  // namespace rota::queue
