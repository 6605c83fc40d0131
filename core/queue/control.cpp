// cancel, hold, release, update and retry. Each is answered when the resource actor has taken it
// in, so that no task starts against it afterwards, and when it is durable.
#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"
#include "core/queue/targets.hpp"

namespace rota::queue {
namespace {

constexpr std::size_t most_warnings = 10;
/// A child that is away or frozen must not hold up `cancel` for long.
constexpr Duration child_patience = std::chrono::seconds{2};

void warn(Done& done, JobId job, std::string_view text) {
  if (done.warnings.size() < most_warnings) {
    done.warnings.push_back(fmt::format("job {}: {}", raw(job), text));
  }
}

JobOptions with_changes(JobOptions options, const Control& request) {
  options.request.limit = request.limit.value_or(options.request.limit);
  options.request.each.mem_bytes = request.mem_bytes.value_or(options.request.each.mem_bytes);
  options.priority = request.priority.value_or(options.priority);
  return options;
}

}  // namespace

void Queue::on_control(const Caller& caller, Control& request, Outbox& out) {
  std::vector<JobId> ids;
  ids.reserve(request.jobs.size());
  for (const auto& ref : request.jobs) ids.push_back(ref.job);
  const bool is_retry = request.verb == Verb::retry;
  if (const auto unknown = find_unknown(ids)) {
    out.reply(caller, Failure{no_such_job(*unknown), true});
  } else if (is_retry || !in_memory(ids)) {
    look_up({caller, std::move(request), std::move(ids), is_retry}, out);
  } else {
    control(caller, request, {}, out);
  }
}

void Queue::control(const Caller& caller, const Control& request,
                    const std::vector<StoredJob>& stored, Outbox& out) {
  std::vector<Selection> selections;
  for (const auto& ref : request.jobs) {
    auto* job = jobs_.find(ref.job);
    const auto tasks = job != nullptr ? tasks_of(ref, job->options().indices) : std::nullopt;
    if (!tasks) {
      out.reply(caller, Failure{job != nullptr ? no_such_task(ref, job->options().indices)
                                               : no_such_job(ref.job),
                                true});
      return;
    }
    if (request.verb == Verb::retry && std::ranges::any_of(stored, [&](const auto& one) {
          return one.id == job->id && one.damaged;
        })) {
      out.reply(caller, Failure{fmt::format("job {} is damaged in the journal: submit it anew",
                                            raw(job->id))});
      return;
    }
    if (const auto& origin = job->options().origin; origin && request.verb == Verb::retry) {
      out.reply(caller, Failure{fmt::format("job {} is a portion of job {} of {}: retry that one",
                                            raw(job->id), raw(origin->job), origin->path),
                                true});
      return;
    }
    if (request.verb == Verb::retry && job->options().child && job->is_finished()) {
      if (!check_nesting(job->options()).empty()) {
        out.reply(caller,
                  Failure{fmt::format("job {} cannot run again while another child is named {}",
                                      raw(job->id), job->options().child->name),
                          true});
        return;
      }
    }
    if (request.verb == Verb::update && tasks->size() != job->options().indices.tasks()) {
      out.reply(caller, Failure{fmt::format("the tasks of an array share their options: update {} "
                                            "instead of {}",
                                            raw(ref.job), ref.text()),
                                true});
      return;
    }
    selections.push_back({job, *tasks});
  }
  Withdrawal withdrawal{.caller = caller, .verb = request.verb};
  if (request.verb == Verb::retry) retry(selections, request, stored, withdrawal);
  for (const auto& selection : selections) {
    switch (request.verb) {
      case Verb::cancel: cancel(selection, Reason::user, withdrawal); break;
      case Verb::hold: hold(selection, withdrawal); break;
      case Verb::release: release(selection, withdrawal.done); break;
      case Verb::update: update(selection, request, withdrawal); break;
      case Verb::retry: break;
    }
  }
  withdraw(std::move(withdrawal), out);
}

void Queue::cancel(const Selection& selection, Reason reason, Withdrawal& withdrawal) {
  auto& job = *selection.job;
  const auto tasks = selection.tasks - job.completed - job.unsuccessful;
  if (tasks.empty()) {
    warn(withdrawal.done, job.id, "already ended");
    return;
  }
  jobs_.touch(job);
  job.flags.cancelling += tasks;
  job.flags.cancel_reason = reason;
  take_back(job, tasks, withdrawal.message);
  withdrawal.message.stop = true;
  withdrawal.done.tasks += tasks.size();
}

void Queue::hold(const Selection& selection, Withdrawal& withdrawal) {
  auto& job = *selection.job;
  jobs_.touch(job);
  job.flags.held += selection.tasks - job.completed - job.unsuccessful;
  take_back(job, selection.tasks, withdrawal.message);
}

void Queue::release(const Selection& selection, Done& done) {
  auto& job = *selection.job;
  const auto tasks = selection.tasks & job.flags.held;
  if (tasks.empty()) warn(done, job.id, "not held");
  jobs_.touch(job);
  job.flags.held -= tasks;
  next_.settling[job.id] += tasks;
  done.tasks += tasks.size();
}

void Queue::update(const Selection& selection, const Control& request, Withdrawal& withdrawal) {
  auto& job = *selection.job;
  if (job.is_finished()) {
    warn(withdrawal.done, job.id, "already ended (`rota retry` runs it again with a new limit)");
    return;
  }
  change_options(job, with_changes(job.options(), request), withdrawal);
  if (request.priority) dependency_reporter_.on_blocked(jobs_, job);
  if (request.limit) {
    withdrawal.message.limit = request.limit;
    withdrawal.message.tasks.emplace_back(job.id, job.running);
  }
  withdrawal.done.tasks += job.waiting().size() + job.running.size();
}

void Queue::change_options(Job& job, JobOptions options, Withdrawal& withdrawal) {
  if (options == job.options()) return;
  jobs_.change_options(job, share(std::move(options)));
  take_back(job, {0, job.options().indices.tasks()}, withdrawal.message);
}

TaskSet Queue::reopen(Job& job, const StoredJob& stored, const TaskSet& among,
                      const std::vector<State>& states, std::optional<Reason> reason) {
  TaskSet reopened;
  for (const auto& ends : stored.ends) {
    if ((!states.empty() && std::ranges::count(states, ends.state) == 0) ||
        ends.reason != reason.value_or(ends.reason)) {
      continue;
    }
    const auto tasks = ends.tasks & among & job.unsuccessful;
    if (!tasks.empty()) jobs_.reopen(job, tasks, ends.state);
    reopened += tasks;
  }
  for (const auto& [position, history] : stored.histories) {
    if (reopened.contains(position))
      jobs_.set_history({job.id, position}, {history.attempts, 0, 0, history.failed_on});
  }
  if (!reopened.empty()) next_.settling[job.id] += reopened;
  return reopened;
}

TaskSet Queue::retry_named(Job& job, const StoredJob& stored, const TaskSet& tasks,
                           const Control& request, Withdrawal& withdrawal) {
  auto& done = withdrawal.done;
  const bool was_finished = job.is_finished();
  const auto others = job.waiting().size();
  auto reopened = reopen(job, stored, tasks, request.states, std::nullopt);
  if (reopened.empty()) {
    warn(done, job.id, "nothing to retry");
    return reopened;
  }
  auto options = with_changes(job.options(), request);
  if (others > 0 && options != job.options()) {
    warn(done, job.id, "the change also applies to " + counted(others, "task") + " yet to start");
  }
  if (const auto misfit = describe_misfit(options.request); !misfit.empty())
    warn(done, job.id, misfit);
  if (was_finished) {  // So its `rota run`, if it had one, has gone.
    if (options.takes_input) warn(done, job.id, "it runs again without the input of `rota run`");
    options.streamed = options.takes_input = false;
  }
  change_options(job, std::move(options), withdrawal);
  return reopened;
}

void Queue::retry(const std::vector<Selection>& selections, const Control& request,
                  const std::vector<StoredJob>& stored, Withdrawal& withdrawal) {
  std::map<JobId, TaskSet> chosen;
  for (const auto& selection : selections) chosen[selection.job->id] += selection.tasks;
  std::set<JobId> revived;
  // In order of id, so each job comes after all that it depends on.
  for (const auto& record : stored) {
    if (record.damaged) continue;
    auto& job = *jobs_.find(record.id);
    const auto named = chosen.find(job.id);
    auto reopened = named == chosen.end()
                        ? TaskSet{}
                        : retry_named(job, record, named->second, request, withdrawal);
    const auto& dependencies = job.options().dependencies;
    const bool follows = std::ranges::any_of(
        dependencies, [&](const auto& one) { return revived.contains(one.on.job); });
    if (follows) reopened += reopen(job, record, TaskSet{job.unsuccessful}, {}, Reason::dependency);
    // A dependency that was met is open again, for all the tasks that have yet to start.
    const auto undecided = follows ? job.waiting() : reopened;
    if (!dependencies.empty() && !undecided.empty()) {
      jobs_.touch(job);
      if (follows && !job.offered.empty()) take_back(job, undecided, withdrawal.message);
      job.flags.blocked += undecided;
      const auto review = review_dependencies(jobs_, job);
      if (named != chosen.end() && !review.broken.empty()) {
        warn(withdrawal.done, job.id,
             "its dependency still cannot hold: retry that job instead, or if it was purged, "
             "submit this one again");
      }
      apply(job, review);
      dependency_reporter_.on_blocked(jobs_, job);
      reopened -= review.broken;
    }
    if (!reopened.empty()) revived.insert(job.id);
    withdrawal.done.tasks += reopened.size();
  }
}

void Queue::restore_limits(Outbox& out) {
  Withdrawal withdrawal{.verb = Verb::update};
  std::erase_if(offered_past_limit_, [&](JobId id) {
    auto* job = jobs_.find(id);
    if (job != nullptr && !could_exceed_its_limit(*job)) return false;
    if (job != nullptr && !job->offered.empty())
      take_back(*job, TaskSet{job->offered}, withdrawal.message);
    return true;
  });
  withdraw(std::move(withdrawal), out);
}

void Queue::take_back(Job& job, const TaskSet& tasks, Withdraw& message) {
  const auto offered = job.offered & tasks;
  job.offered -= offered;
  job.idle += offered;
  message.tasks.emplace_back(job.id, tasks);
}

void Queue::withdraw(Withdrawal withdrawal, Outbox& out) {
  if (withdrawal.message.tasks.empty()) {
    if (withdrawal.caller) next_.mail.reply(*withdrawal.caller, std::move(withdrawal.done));
    return;
  }
  for (const auto& entry : withdrawal.message.tasks) ++jobs_.find(entry.first)->withdrawals;
  must_lend_ = true;
  withdrawal.message.serial = ++serial_;
  out.send(Role::resource, withdrawal.message);
  out.send(Role::policy, withdrawal.message);
  withdrawals_.push_back(std::move(withdrawal));
}

void Queue::record_limits(const Withdraw& change) {
  std::set<JobId> jobs;
  for (const auto& entry : change.tasks) jobs.insert(entry.first);
  for (auto& [id, attempt] : running_) {
    if (!jobs.contains(attempt.task.job)) continue;
    attempt.row.request.limit = change.limit.value_or(endless);
    unrecorded_starts_.push_back(id);
  }
}

void Queue::on_withdrawn(Serial serial) {
  for (; !withdrawals_.empty() && withdrawals_.front().message.serial <= serial;
       withdrawals_.pop_front()) {
    auto& [message, caller, verb, done] = withdrawals_.front();
    std::set<JobId> with_loans;
    for (const auto& [id, tasks] : message.tasks) {
      auto& job = *jobs_.find(id);
      --job.withdrawals;
      jobs_.touch(job);
      jobs_.stir(job);
      if (!job.flags.portions.empty()) with_loans.insert(id);
      // Until every worker has reported, a task that seems to wait may have run.
      if (verb == Verb::cancel && recovered_) {
        jobs_.end(job, (tasks & job.flags.cancelling & job.idle) - job.lent(), State::cancelled,
                  job.flags.cancel_reason, now_);
      } else if (verb == Verb::hold) {
        const auto held = (tasks & job.flags.held & job.idle).size();
        const auto running = (tasks & job.running).size();
        done.tasks += held;
        if (running > 0) {
          warn(done, id,
               counted(running, "task") + " already running, and held only from running again");
        } else if (held == 0) {
          warn(done, id, "already ended");
        }
      }
    }
    if (message.limit) record_limits(message);
    must_lend_ = true;
    if (!caller) continue;
    with_loans.empty() ? next_.mail.reply(*caller, std::move(done))
                       : parked_.push_back({*caller, std::move(done), std::move(with_loans),
                                            now_ + child_patience});
  }
}

}  // namespace rota::queue
