#include "core/queue/controls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/targets.hpp"
#include "core/model/text.hpp"

namespace rota::queue {
namespace {

Failure wrong_control(std::string message) {
  return {.message = std::move(message), .bad_input = true};
}

JobOptions with_update(JobOptions options, const Control& request) {
  options.request.limit = request.limit.value_or(options.request.limit);
  options.request.each.mem_bytes = request.mem_bytes.value_or(options.request.each.mem_bytes);
  options.priority = request.priority.value_or(options.priority);
  // A limit that no array can reach stands for none, because `Offers` may be watching this one.
  if (request.max_running)
    options.max_running = *request.max_running > 0 ? *request.max_running : options.indices.tasks();
  if (request.comment && options.slurm) {
    auto slurm = *options.slurm;
    slurm.notes.comment = *request.comment;
    options.slurm = share(std::move(slurm));
  }
  if (options.amendments && (request.limit || request.mem_bytes)) {
    auto amendments = *options.amendments;
    amendments.forget(request.limit.has_value(), request.mem_bytes.has_value());
    options.amendments = share(std::move(amendments));
  }
  return options;
}

/// Returns the job's options once those of its tasks have got the changes.
JobOptions with_amendment(JobOptions options, const TaskSet& tasks, const TaskChanges& changes) {
  if (changes.empty()) return options;
  if (!options.indices.is_array()) return with_changes(std::move(options), changes);
  auto amendments = options.amendments ? *options.amendments : Amendments{};
  amendments.add(tasks, changes);
  options.amendments = share(std::move(amendments));
  return options;
}

/// Returns the job's unfinished tasks that are in those states.
TaskSet tasks_in_states(const jobs::Job& job, const std::vector<State>& states) {
  TaskSet tasks;
  for (const auto state : states) {
    if (state == State::pending) tasks += job.waiting() - job.flags.held;
    if (state == State::held) tasks += job.waiting() & job.flags.held;
    if (state == State::running) tasks += job.running;
  }
  return tasks;
}

bool spares_running_tasks(const Control& request) {
  return request.only_waiting ||
         (!request.states.empty() && std::ranges::count(request.states, State::running) == 0);
}

std::optional<Failure> check_new_limit(const jobs::Job& job, std::optional<Duration> limit) {
  const auto& warning = job.options().process.warning;
  if (!warning || !limit || *limit > warning->lead) return std::nullopt;
  return wrong_control(
      fmt::format("job {} is warned {} before its limit, so --time must be longer than that",
                  raw(job.id), duration_text(warning->lead)));
}

std::optional<Failure> check_changes(const jobs::Job& job, const TaskChanges& changes) {
  const auto& options = job.options();
  const auto id = raw(job.id);
  if ((changes.cpus_milli || changes.gpus_milli) && (options.slurm || options.child)) {
    return wrong_control(
        options.child
            ? fmt::format("job {} is a child: retry it, and then use `rota resize`", id)
            : fmt::format("job {} has its size in Slurm's variables too: submit it anew", id));
  }
  if (!changes.empty() && options.amendments &&
      options.amendments->entries.size() >= Amendments::most_entries) {
    return wrong_control(
        fmt::format("the tasks of job {} have been changed in {} ways already: submit a new job",
                    id, Amendments::most_entries));
  }
  return check_new_limit(job, changes.limit);
}

}  // namespace

std::optional<Lookup> Controls::on_control(const Caller& caller, Control&& request, TimePoint now,
                                           Outbox& out) {
  std::vector<JobId> ids;
  ids.reserve(request.jobs.size());
  for (const auto& ref : request.jobs) {
    if (ids.empty() || ids.back() != ref.job) ids.push_back(ref.job);
  }
  for (const auto& [job, tasks] : request.task_sets) ids.push_back(job);
  if (const auto unknown = jobs_.first_unknown(ids)) {
    out.reply(caller, wrong_control(no_such_job(*unknown)));
    return std::nullopt;
  }
  // Only the journal knows how each task ended, and which ended jobs depend on which.
  const bool is_retry = request.verb == Verb::retry;
  if (is_retry || !jobs_.has_all(ids)) {
    return Lookup{.caller = caller,
                  .request = std::move(request),
                  .ids = std::move(ids),
                  .with_dependants = is_retry};
  }
  apply(caller, request, {}, now, out);
  return std::nullopt;
}

std::variant<std::vector<Controls::Selection>, Failure> Controls::select(
    const Control& request, const std::vector<StoredJob>& stored, jobs::Withdrawal& withdrawal) {
  // The tasks that a request names of one job are changed together, since a change of a scattered
  // set costs about as much for many tasks as for one.
  std::map<JobId, std::vector<TaskSet::Range>> named;
  std::vector<Selection> selections;
  for (const auto& target : request.targets()) {
    if (auto failure = check(target, request, stored)) {
      if (!request.is_filtered) return std::move(*failure);
      withdrawal.warn(target.first, "passed over, because " + failure->message);
      continue;
    }
    auto& job = jobs_.at(target.first);
    auto& ranges = named[job.id];
    if (ranges.empty()) selections.push_back({.job = &job});
    const auto tasks = target.tasks(job.options().indices).value_or(TaskSet{});
    std::ranges::copy(tasks.ranges(), std::back_inserter(ranges));
  }
  for (auto& [job, tasks] : selections) {
    auto& ranges = existing(named, job->id);
    std::ranges::sort(ranges, {}, &TaskSet::Range::begin);
    for (const auto& range : ranges) tasks.insert(range);
    // Only the journal knows the states of ended tasks, so a retry applies those itself.
    if (!request.states.empty() && request.verb != Verb::retry)
      tasks = tasks & tasks_in_states(*job, request.states);
  }
  std::erase_if(selections, [](const Selection& selection) { return selection.tasks.empty(); });
  return selections;
}

void Controls::apply(const Caller& caller, const Control& request,
                     const std::vector<StoredJob>& stored, TimePoint now, Outbox& out) {
  jobs::Withdrawal withdrawal{
      .verb = request.verb,
      .caller = caller,
      .cancels_waiting = request.verb == Verb::cancel && spares_running_tasks(request),
      .is_filtered = request.is_filtered};
  auto selected = select(request, stored, withdrawal);
  if (auto* failure = std::get_if<Failure>(&selected)) {
    out.reply(caller, std::move(*failure));
    return;
  }
  const auto& selections = std::get<std::vector<Selection>>(selected);
  if (request.verb == Verb::retry) retry(selections, request, stored, now, withdrawal);
  for (const auto& [job, tasks] : selections) {
    switch (request.verb) {
      case Verb::cancel:
        if (withdrawal.cancels_waiting) {
          withdrawal.take_back(*job, tasks & job->waiting());
        } else {
          withdrawals_.cancel(*job, tasks, request.cancel_reason, withdrawal);
        }
        break;
      case Verb::hold: hold(*job, tasks, withdrawal); break;
      case Verb::release: release(*job, tasks, withdrawal); break;
      case Verb::update: update(*job, request, now, withdrawal); break;
      case Verb::requeue:
      case Verb::signal: reach_running(*job, tasks, request, withdrawal); break;
      case Verb::retry: break;  // It takes all the selections together, above.
    }
  }
  withdrawals_.send(std::move(withdrawal), out);
}

std::optional<Failure> Controls::check(const Target& target, const Control& request,
                                       const std::vector<StoredJob>& stored) const {
  const JobRef ref{target.first, target.index};
  const auto verb = request.verb;
  const auto* job = jobs_.find(ref.job);
  if (job == nullptr) return wrong_control(no_such_job(ref.job));
  const auto& indices = job->options().indices;
  const auto tasks = target.tasks(indices);
  if (!tasks) return wrong_control(no_such_task(ref, indices));
  if (verb == Verb::retry) {
    auto failure = check_retry(*job, stored);
    return failure ? failure : check_changes(*job, request.changes);
  }
  if ((verb == Verb::requeue || verb == Verb::signal) && job->options().child) {
    return wrong_control(fmt::format("job {} is the child {}: name its jobs, with --at",
                                     raw(ref.job), job->options().child->name));
  }
  if (verb == Verb::requeue && !job->options().requeue) {
    return wrong_control(fmt::format(
        "job {} has --no-requeue, so none of its tasks starts twice: cancel it, and then retry it",
        raw(ref.job)));
  }
  if (verb == Verb::update && tasks->size() != indices.tasks()) {
    return wrong_control(
        fmt::format("the tasks of an array share their options: update {} instead of {}",
                    raw(ref.job), ref.index ? ref.text() : "some of its tasks"));
  }
  return check_new_limit(*job, request.limit);
}

std::optional<Failure> Controls::check_retry(const jobs::Job& job,
                                             const std::vector<StoredJob>& stored) const {
  const auto& options = job.options();
  if (std::ranges::any_of(stored, [&](const auto& one) { return one.id == job.id && one.damaged; }))
    return Failure{fmt::format("job {} is damaged in the journal: submit it anew", raw(job.id))};
  if (options.origin) {
    return wrong_control(fmt::format("job {} is a portion of job {} of {}: retry that one",
                                     raw(job.id), raw(options.origin->job), options.origin->path));
  }
  if (options.slurm && options.slurm->is_allocation) {
    return wrong_control(fmt::format(
        "job {} only held nodes for salloc or srun: run that command again", raw(job.id)));
  }
  if (options.process.has_terminal)
    return wrong_control(fmt::format("job {} had a terminal: run that command again", raw(job.id)));
  if (options.child && job.is_finished() && !tree_.check_job(options).empty()) {
    return wrong_control(fmt::format("job {} cannot run again while another child is named {}",
                                     raw(job.id), options.child->name));
  }
  return std::nullopt;
}

void Controls::hold(jobs::Job& job, const TaskSet& tasks, jobs::Withdrawal& withdrawal) {
  jobs_.mark_changed(job);
  job.flags.held += tasks - job.completed - job.unsuccessful;
  withdrawal.take_back(job, tasks);
}

void Controls::release(jobs::Job& job, const TaskSet& tasks, jobs::Withdrawal& withdrawal) {
  const auto held = tasks & job.flags.held;
  if (held.empty()) withdrawal.note_unchanged(job.id, "not held");
  jobs_.mark_changed(job);
  job.flags.held -= held;
  commits_.offer_after_commit(job.id, held);
  withdrawal.done.tasks += held.size();
}

void Controls::update(jobs::Job& job, const Control& request, TimePoint now,
                      jobs::Withdrawal& withdrawal) {
  if (job.is_finished()) {
    withdrawal.note_unchanged(job.id,
                              "already ended (`rota retry` runs it again with a new limit)");
    return;
  }
  auto options = with_update(job.options(), request);
  // A job that may start already keeps its place in the order, unless it is put off.
  if (request.start_in && (job.arrival() > now || *request.start_in > Duration{}))
    options.delay = now - job.submitted + *request.start_in;
  withdrawals_.change_options(job, std::move(options), withdrawal);
  if (request.priority) dependants_.on_blocked(job);
  withdrawal.message.running.priority = request.priority;
  if (request.limit) {
    withdrawal.message.running.limit = request.limit;
    withdrawal.message.tasks.emplace_back(job.id, job.running);
  }
  withdrawal.done.tasks += job.waiting().size() + job.running.size();
}

void Controls::reach_running(jobs::Job& job, const TaskSet& tasks, const Control& request,
                             jobs::Withdrawal& withdrawal) {
  auto running = tasks & job.running;
  if (request.verb == Verb::requeue) running -= job.flags.cancelling;
  if (running.empty()) {
    withdrawal.note_unchanged(job.id, "not running");
    return;
  }
  tree_.pass_on(job, running, request);
  withdrawal.take_back(job, running);
  if (request.verb == Verb::requeue) {
    withdrawal.message.running.requeue = request.requeue;
  } else {
    withdrawal.message.running.signal = request.signal;
  }
  withdrawal.done.tasks += running.size();
}

void Controls::retry(const std::vector<Selection>& selections, const Control& request,
                     const std::vector<StoredJob>& stored, TimePoint now,
                     jobs::Withdrawal& withdrawal) {
  std::map<JobId, TaskSet> named_tasks;
  for (const auto& [job, tasks] : selections) named_tasks[job->id] += tasks;
  std::set<JobId> revived;
  // The jobs are in order of id, so each comes after all that it depends on.
  for (const auto& record : stored) {
    if (record.damaged) continue;
    auto& job = jobs_.at(record.id);
    const auto named = named_tasks.find(job.id);
    const bool is_named = named != named_tasks.end();
    TaskSet reopened;
    if (is_named) reopened = retry_named(job, record, named->second, request, withdrawal);
    const auto& dependencies = job.options().dependencies;
    const bool follows_revived = std::ranges::any_of(
        dependencies, [&](const auto& dependency) { return revived.contains(dependency.on.job); });
    if (follows_revived) reopened += reopen(job, record, job.all_tasks(), {}, Reason::dependency);
    // A dependency that was met is open again, for all the tasks that have yet to start.
    const auto undecided = follows_revived ? job.waiting() : reopened;
    if (!dependencies.empty() && !undecided.empty()) {
      if (follows_revived && !job.offered.empty()) withdrawal.take_back(job, undecided);
      const auto cancelled = block_again(job, undecided, now);
      if (is_named && !cancelled.empty()) {
        withdrawal.warn(job.id,
                        "its dependency still cannot hold: retry that job instead, or if it was "
                        "purged, submit this one again");
      }
      reopened -= cancelled;
    }
    if (!reopened.empty()) revived.insert(job.id);
    withdrawal.done.tasks += reopened.size();
  }
}

TaskSet Controls::retry_named(jobs::Job& job, const StoredJob& stored, const TaskSet& tasks,
                              const Control& request, jobs::Withdrawal& withdrawal) {
  const bool was_finished = job.is_finished();
  auto reopened = reopen(job, stored, tasks, request.states, std::nullopt);
  if (reopened.empty()) {
    const bool would_change_waiting = !request.changes.empty() && !(tasks & job.waiting()).empty();
    withdrawal.note_unchanged(
        job.id, would_change_waiting
                    ? "nothing to retry: to change a task that waits, cancel it and then retry it"
                    : "nothing to retry");
    return reopened;
  }
  auto options = with_amendment(job.options(), reopened, request.changes);
  const auto misfit = workers_.describe_misfit(options.request_of_task(reopened.front()));
  if (!misfit.empty()) withdrawal.warn(job.id, misfit);
  // If `rota run` submitted the job, that client left when the job finished.
  if (was_finished) {
    if (options.takes_input)
      withdrawal.warn(job.id, "it runs again without the input of `rota run`");
    options.streamed = false;
    options.takes_input = false;
  }
  withdrawals_.change_options(job, std::move(options), withdrawal);
  return reopened;
}

TaskSet Controls::reopen(jobs::Job& job, const StoredJob& stored, const TaskSet& among,
                         const std::vector<State>& states, std::optional<Reason> reason) {
  TaskSet reopened;
  for (const auto& ends : stored.ends) {
    if (!states.empty() && std::ranges::count(states, ends.state) == 0) continue;
    if (reason && ends.reason != reason) continue;
    const auto tasks = ends.tasks & among & job.unsuccessful;
    if (!tasks.empty()) jobs_.reopen_tasks(job, tasks, ends.state);
    reopened += tasks;
  }
  // A retried task has all its retries and losses again.
  for (const auto& [position, history] : stored.histories) {
    if (!reopened.contains(position)) continue;
    jobs_.set_history({job.id, position},
                      {.attempts = history.attempts, .failed_on = history.failed_on});
  }
  if (!reopened.empty()) commits_.offer_after_commit(job.id, reopened);
  return reopened;
}

TaskSet Controls::block_again(jobs::Job& job, const TaskSet& tasks, TimePoint now) {
  jobs_.mark_changed(job);
  job.flags.blocked += tasks;
  auto review = jobs::review_dependencies(jobs_, job);
  dependants_.apply(job, review, now);
  dependants_.on_blocked(job);
  return std::move(review.broken);
}

}  // namespace rota::queue
