#include "core/tree/collector.hpp"

#include <algorithm>

namespace rota::tree {
namespace {

AttemptId attempt_of(const Portion& portion, Position nth) {
  return AttemptId{raw(portion.id) + nth};
}

}  // namespace

void Collector::ask_for_news(const Child& child) {
  if (!portions_.are_any_with(child.id.job)) {
    children_.on_caught_up(child.id.job);
    return;
  }
  auto& cursor = cursors_[child.id.job];
  if (cursor.is_asking || !commits_.is_durable(cursor.recorded_in)) return;
  cursor.is_asking = true;
  children_.ask(child, Collect{.after = cursor.last_collected, .waits = child.is_caught_up});
}

bool Collector::is_done_with(JobId child) const {
  if (portions_.are_any_with(child)) return false;
  const auto cursor = cursors_.find(child);
  return cursor == cursors_.end() || commits_.is_durable(cursor->second.recorded_in);
}

void Collector::on_collected(const Child& child, Collected&& page, TimePoint now, Outbox& out) {
  for (auto& news : page.news) {
    auto* portion = portions_.find(news.portion);
    if (portion != nullptr && portion->child == child.id) take_in(news, *portion, now, out);
  }
  if (!page.more) children_.on_caught_up(child.id.job);
  auto& cursor = cursors_[child.id.job];
  cursor.is_asking = false;
  cursor.last_collected = std::max(cursor.last_collected, page.last);
  attempts_.record_changes();
  if (jobs_.has_changes()) cursor.recorded_in = jobs_.open_batch();
  // The next page is ready, or the child is to go, and that waits only for this batch.
  if (page.more || child.has_ended) commits_.make_urgent();
}

std::optional<Position> Collector::open_position(const Portion& portion, Position nth) const {
  const auto& positions = portions_.state_of(portion.id).positions;
  if (nth >= positions.size() || !portion.open.contains(positions[nth])) return std::nullopt;
  return positions[nth];
}

TaskSet Collector::open_tasks(const Portion& portion, TaskSet::Range range) const {
  const auto& positions = portions_.state_of(portion.id).positions;
  TaskSet tasks;
  for (auto nth = range.begin; nth < range.end && nth < positions.size(); ++nth)
    tasks.insert(positions[nth]);
  return tasks & portion.open;
}

void Collector::take_in(PortionNews& news, Portion& portion, TimePoint now, Outbox& out) {
  portions_.on_accepted(portion.id, news.job, now);
  auto& job = jobs_.at(portions_.state_of(portion.id).job);
  jobs_.mark_changed(job);
  take_in_starts(news, job, portion, now);
  take_in_output(news, job, portion);
  take_in_cancellations(news, job, portion);
  take_in_results(news, job, portion, now, out);
  take_in_other_ends(news, job, portion, now, out);
  portions_.drop_closed(job);
}

void Collector::take_in_starts(const PortionNews& news, jobs::Job& job, const Portion& portion,
                               TimePoint now) {
  for (const auto& [nth, reported] : news.attempts) {
    const auto id = attempt_of(portion, nth);
    const auto position = open_position(portion, nth);
    if (!position || attempts_.contains(id)) continue;
    auto row = reported;
    row.id = id;
    row.number = jobs_.history({job.id, *position}).attempts + 1;
    row.result.reset();
    // The child's wall clock may differ from this one, or may have been set since the start.
    const auto clock = jobs_.wall_clock();
    row.start =
        std::clamp(row.start, clock.at(portions_.state_of(portion.id).assigned_at), clock.at(now));
    attempts_.add(job, *position, std::move(row));
    attempts_.mark_changed(id);
    history_.on_task_started(job.id, portion.child.job, now);
  }
}

void Collector::take_in_output(PortionNews& news, const jobs::Job& job, const Portion& portion) {
  for (auto& chunk : news.output) {
    const auto position = open_position(portion, chunk.task.position);
    if (!position) continue;
    chunk.attempt = attempt_of(portion, chunk.task.position);
    chunk.task = {job.id, *position};
    if (attempts_.contains(chunk.attempt)) jobs_.record(std::move(chunk));
  }
}

// A task that was cancelled in the child must not run again, so this comes before the results.
void Collector::take_in_cancellations(const PortionNews& news, jobs::Job& job,
                                      const Portion& portion) const {
  for (const auto& [range, state, reason] : news.ends) {
    if (state != State::cancelled || reason == Reason::returned) continue;
    if (job.flags.cancelling.empty()) job.flags.cancel_reason = reason;
    job.flags.cancelling += open_tasks(portion, range);
  }
}

void Collector::take_in_results(const PortionNews& news, const jobs::Job& job, Portion& portion,
                                TimePoint now, Outbox& out) {
  for (const auto& [nth, row] : news.attempts) {
    const auto position = row.result ? open_position(portion, nth) : std::nullopt;
    if (!position) continue;
    history_.on_task_ended(job.id, row.result->end - row.start,
                           std::ranges::count(row.instance, '/') - own_level_);
    portion.open.erase(*position);
    auto attempt = attempts_.take(attempt_of(portion, nth));
    ROTA_ASSERT(attempt);
    // The child's wall clock may have been set since the start, so only the run time counts.
    const auto result = row.result->ending_at(attempt->start + (row.result->end - row.start));
    outcomes_.conclude(std::move(*attempt), result, std::nullopt, now, out);
  }
}

void Collector::take_in_other_ends(const PortionNews& news, jobs::Job& job, Portion& portion,
                                   TimePoint now, Outbox& out) {
  for (const auto& [range, state, reason] : news.ends) {
    const auto tasks = open_tasks(portion, range);
    if (tasks.empty()) continue;
    // A child gives tasks back unasked when it is stopping, for example.
    if (reason == Reason::returned && !(tasks - portions_.state_of(portion.id).recalled).empty())
      history_.on_refused(job.id, portion.child.job, now);
    const bool may_have_run = state != State::cancelled;
    close(job, portion, tasks, may_have_run, now, out);
  }
}

void Collector::close(jobs::Job& job, Portion& portion, const TaskSet& tasks, bool may_have_run,
                      TimePoint now, Outbox& out) {
  const auto& positions = portions_.state_of(portion.id).positions;
  const auto unstarted = tasks - job.running;
  jobs_.mark_changed(job);
  portion.open -= tasks;
  (tasks - unstarted).for_each([&](Position position) {
    const auto nth = std::ranges::lower_bound(positions, position) - positions.begin();
    auto attempt = attempts_.take(attempt_of(portion, static_cast<Position>(nth)));
    ROTA_ASSERT(attempt);
    const Result lost{.outcome = Outcome::lost,
                      .message = attempt->row.instance + " was lost",
                      .end = std::max(now, attempt->start)};
    outcomes_.conclude(std::move(*attempt), lost, std::nullopt, now, out);
  });
  jobs_.end_tasks(job, unstarted & job.flags.cancelling, State::cancelled, job.flags.cancel_reason,
                  now);
  if (const auto rest = unstarted & job.idle;
      may_have_run && !job.options().requeue && !rest.empty()) {
    jobs_.end_tasks(job, rest, State::failed, Reason::worker_lost, now);
    outcomes_.fail_fast(job, out);
  }
  // Were the tasks offered sooner, a crash could leave them both here and in the child.
  commits_.offer_after_commit(job.id, unstarted & job.idle);
  if (!(unstarted & job.flags.blocked).empty())
    dependants_.apply(job, jobs::review_dependencies(jobs_, job), now);
}

void Collector::give_up_on(const ChildId& child, TimePoint now, Outbox& out) {
  if (!expects_news_from(child.job)) return;
  for (const auto& [id, name] : jobs_.spread_jobs()) {
    auto& job = jobs_.at(id);
    for (auto& portion : job.flags.portions) {
      if (portion.child == child) close(job, portion, TaskSet{portion.open}, true, now, out);
    }
    portions_.drop_closed(job);
  }
  cursors_[child.job] = {.recorded_in = jobs_.open_batch()};
  commits_.make_urgent();
}

void Collector::give_up_on_portions_until(std::uint64_t epoch, jobs::Job& job, TimePoint now,
                                          Outbox& out) {
  for (auto& portion : job.flags.portions) {
    if (portion.id < attempt_id(epoch + 1, 0))
      close(job, portion, TaskSet{portion.open}, true, now, out);
  }
  portions_.drop_closed(job);
}

void Collector::check_invariants() const {
  for (const auto& [child, cursor] : cursors_) {
    ROTA_ASSERT(children_.find(child) != nullptr);
    ROTA_ASSERT(!cursor.is_asking || commits_.is_durable(cursor.recorded_in));
  }
}

}  // namespace rota::tree
