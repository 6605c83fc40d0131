#include "core/tree/portions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/option_rules.hpp"

namespace rota::tree {
namespace {

/// Returns the request that applies the verb to these tasks of the portion, in its child.
Control control_of(Verb verb, const jobs::Job& job, const Portion& portion, const TaskSet& tasks) {
  Control request{.verb = verb};
  if (tasks == portion.open) {
    request.jobs.push_back({.job = portion.there});
    return request;
  }
  tasks.for_each([&](Position position) {
    request.jobs.push_back({portion.there, job.options().indices.index_at(position)});
  });
  return request;
}

/// A portion's tasks share their options, but `rota retry` may change one that has left it.
Position typical_task_of(const Portion& portion) {
  return (portion.open.empty() ? portion.tasks : portion.open).front();
}

}  // namespace

void Portions::assign(jobs::Job& job, const ChildId& child, TaskSet tasks, TimePoint now) {
  // The tasks of one portion share the number of their attempt, and their options.
  std::map<std::pair<std::uint32_t, std::ptrdiff_t>, TaskSet> groups;
  const auto& amendments = job.options().amendments;
  const auto place_of_amendment = [&](Position position) {
    const auto* amendment = amendments ? amendments->find(position) : nullptr;
    return amendment != nullptr ? amendment - amendments->entries.data() : -1;
  };
  for (const auto& [position, number] : jobs_.next_attempt_numbers(job.id, tasks)) {
    groups[{number, place_of_amendment(position)}].insert(position);
    tasks.erase(position);
  }
  // A task that was cancelled before it ever ran may have been amended too.
  if (amendments) {
    tasks.for_each([&](Position position) {
      groups[{1, place_of_amendment(position)}].insert(position);
    });
  } else if (!tasks.empty()) {
    groups[{1, -1}] += tasks;
  }
  for (const auto& [key, group] : groups) {
    jobs_.mark_changed(job);
    job.flags.portions.push_back({.id = AttemptId{numbers_.take(group.size())},
                                  .child = child,
                                  .tasks = group,
                                  .open = group});
    add_state(job, job.flags.portions.back(), jobs_.open_batch()).assigned_at = now;
    commits_.make_urgent();
  }
}

void Portions::restore(jobs::Job& job, TimePoint now) {
  for (auto& portion : job.flags.portions) {
    // A journal of format 2 may have the number of an attempt here, for any kind of child.
    const auto* child_job = jobs_.find(portion.child.job);
    if (child_job != nullptr && !child_job->options().child->has_command) portion.child.run = 0;
    children_.add(portion.child, /*is_recovered=*/true).is_caught_up = false;
    auto& state = add_state(job, portion, 0);
    state.assigned_at = std::min(job.submitted, now);
    if (portion.there == JobId{}) continue;
    state.is_sent = true;
    state.accepted_at = now;
  }
}

PortionState& Portions::add_state(const jobs::Job& job, const Portion& portion, Batch batch) {
  auto& state = states_[portion.id];
  state = {.job = job.id, .batch = batch};
  portion.tasks.for_each([&](Position position) { state.positions.push_back(position); });
  ++count_by_child_[portion.child.job];
  return state;
}

// The latest tasks are chosen first, so that the others keep their places in the child's queue.
void Portions::want_back(const jobs::Job& job, JobId child, std::int64_t count, TimePoint now) {
  for (auto portion = job.flags.portions.rbegin();
       portion != job.flags.portions.rend() && count > 0; ++portion) {
    auto& state = existing(states_, portion->id);
    if (portion->child.job != child || state.accepted_at == never) continue;
    const auto tasks =
        (portion->open - job.running - state.wanted_back - state.recalled - state.cancelled)
            .last(static_cast<std::uint32_t>(count));
    if (!tasks.empty()) state.wanted_back_at = now;
    state.wanted_back += tasks;
    count -= tasks.size();
  }
}

Submit Portions::submission_of(const jobs::Job& job, const Portion& portion, bool is_repeat) const {
  const auto& whole_job = job.options();
  auto options = options_for_child(*options_of_task(job.program.options, typical_task_of(portion)));
  auto origin =
      whole_job.origin
          ? *whole_job.origin
          : Origin{.job = job.id,
                   .path = parent_.site().path,
                   .folder = parent_.site().folder,
                   .tasks = whole_job.indices.tasks(),
                   .attempt = jobs_.history({job.id, portion.tasks.front()}).attempts + 1};
  origin.portion = portion.id;
  options.origin = share(std::move(origin));
  if (const auto& size = whole_job.size)
    options.size = share(AutoSize{size->mode, size->category, sizer_.known_need(job)});

  const auto& items = job.program.table;
  Table table;
  if (items) table.columns = items->columns;
  const auto& all_arguments = job.program.arguments;
  PayloadList arguments;
  portion.tasks.for_each([&](Position position) {
    if (const auto index = whole_job.indices.index_at(position))
      options.indices.append(*index, 1, 1);
    if (items) table.add_row(*items, position);
    if (all_arguments) arguments.add_from(*all_arguments, position);
  });
  Submit submit{.token = fmt::format("portion-{:x}", raw(portion.id)), .repeat = is_repeat};
  submit.jobs.push_back(
      {.name = existing(jobs_.spread_jobs(), job.id),
       .program = {.command = job.program.command,
                   .options = share(std::move(options)),
                   .environment = job.program.environment,
                   .table = items ? share(std::move(table)) : nullptr,
                   .arguments = all_arguments ? share(std::move(arguments)) : nullptr}});
  return submit;
}

void Portions::instruct_children(const jobs::Job& job) {
  for (const auto& portion : job.flags.portions) {
    auto& state = existing(states_, portion.id);
    const auto& child = children_.at(portion.child.job);
    if (child.has_exited) continue;
    // After a restart, the child's news may yet show that it has had the portion and purged it.
    if (!state.is_sent && commits_.is_durable(state.batch) && child.is_caught_up) {
      const bool is_of_earlier_epoch = state.batch == 0;
      state.is_sent = true;
      if (!is_of_earlier_epoch) state.options_in_child = job.program.options;
      children_.ask(child, submission_of(job, portion, is_of_earlier_epoch), portion.id);
    }
    if (portion.there != JobId{}) send_changes(job, portion, state, child);
  }
}

void Portions::send_changes(const jobs::Job& job, const Portion& portion, PortionState& state,
                            const Child& child) {
  const auto to_cancel = (portion.open & job.flags.cancelling) - state.cancelled;
  if (!to_cancel.empty()) {
    state.cancelled += to_cancel;
    auto request = control_of(Verb::cancel, job, portion, to_cancel);
    request.cancel_reason = job.flags.cancel_reason;
    children_.ask(child, std::move(request), portion.id);
  }

  const bool wants_all =
      !child.is_running() || (phase_.is_stopping() && !phase_.is_stopping(StopMode::keep_running));
  const auto wanted =
      wants_all ? portion.open
                : job.flags.held + job.flags.blocked + state.wanted_back + parent_.unwanted(job);
  const auto to_recall = (portion.open & wanted) - job.running - state.recalled - state.cancelled;
  if (!to_recall.empty()) {
    state.recalled += to_recall;
    // A child gives back the tasks of a portion that are held.
    children_.ask(child, control_of(Verb::hold, job, portion, to_recall), portion.id);
  }

  if (state.options_in_child != job.program.options) {
    state.options_in_child = job.program.options;
    children_.ask(child,
                  Control{.verb = Verb::update,
                          .jobs = {{.job = portion.there}},
                          .limit = job.options().request_of_task(typical_task_of(portion)).limit,
                          .priority = job.options().priority},
                  portion.id);
  }
}

void Portions::pass_on(const jobs::Job& job, const TaskSet& tasks, const Control& request) {
  for (const auto& portion : job.flags.portions) {
    const auto there = portion.open & tasks;
    const auto& child = children_.at(portion.child.job);
    if (there.empty() || portion.there == JobId{} || child.has_exited) continue;
    auto passed = control_of(request.verb, job, portion, there);
    passed.signal = request.signal;
    passed.requeue = request.requeue;
    children_.ask(child, std::move(passed), portion.id);
  }
}

Portion* Portions::find(AttemptId id) {
  const auto state = states_.find(id);
  if (state == states_.end()) return nullptr;
  auto& portions = jobs_.at(state->second.job).flags.portions;
  const auto found = std::ranges::find(portions, id, &Portion::id);
  ROTA_ASSERT(found != portions.end());
  return &*found;
}

bool Portions::on_accepted(AttemptId id, JobId id_in_child, TimePoint now) {
  auto* portion = find(id);
  if (portion == nullptr || portion->there != JobId{}) return false;
  auto& state = existing(states_, id);
  jobs_.mark_changed(jobs_.at(state.job));
  portion->there = id_in_child;
  state.is_sent = true;
  state.accepted_at = now;
  return true;
}

void Portions::drop_closed(jobs::Job& job) {
  std::erase_if(job.flags.portions, [&](const Portion& portion) {
    if (!portion.open.empty()) return false;
    const auto count = find_existing(count_by_child_, portion.child.job);
    if (--count->second == 0) count_by_child_.erase(count);
    states_.erase(portion.id);
    requests_.drop_if([&](const auto& request) { return request.portion == portion.id; });
    return true;
  });
}

std::vector<AttemptId> Portions::with(JobId child) const {
  std::vector<AttemptId> ids;
  if (!are_any_with(child)) return ids;
  for (const auto& [id, name] : jobs_.spread_jobs()) {
    for (const auto& portion : jobs_.at(id).flags.portions) {
      if (portion.child.job == child) ids.push_back(portion.id);
    }
  }
  return ids;
}

bool Portions::are_any_ready_to_send() const {
  return std::ranges::any_of(states_, [&](const auto& entry) {
    return !entry.second.is_sent && commits_.is_durable(entry.second.batch);
  });
}

bool Portions::await_a_child(const std::set<JobId>& jobs) const {
  for (const auto& [number, request] : requests_.pending()) {
    const auto state = states_.find(request.portion);
    if (state != states_.end() && jobs.contains(state->second.job)) return true;
  }
  return std::ranges::any_of(states_, [&](const auto& entry) {
    return !entry.second.is_sent && jobs.contains(entry.second.job);
  });
}

void Portions::check_invariants() const {
  std::map<JobId, std::size_t> counts;
  std::size_t all = 0;
  for (const auto& [id, name] : jobs_.spread_jobs()) {
    const auto& job = jobs_.at(id);
    if (job.flags.portions.empty()) continue;
    auto unassigned = job.idle + job.running;
    for (const auto& portion : job.flags.portions) {
      const auto& state = state_of(portion.id);
      ROTA_ASSERT(state.job == id && state.positions.size() == portion.tasks.size());
      ROTA_ASSERT(!state.is_sent || commits_.is_durable(state.batch));
      ROTA_ASSERT(children_.at(portion.child.job).id == portion.child);
      // An open task is unfinished, is not on offer here, and is in no other portion.
      ROTA_ASSERT(!portion.open.empty() && (portion.open - unassigned).empty());
      unassigned -= portion.open;
      ++counts[portion.child.job];
      ++all;
    }
  }
  ROTA_ASSERT(all == states_.size() && counts == count_by_child_);
}

}  // namespace rota::tree
