#include "core/jobs/withdrawals.hpp"

#include <fmt/core.h>

#include "core/model/text.hpp"

namespace rota::jobs {
namespace {

constexpr std::size_t most_warnings = 10;

/// Counts the held tasks for the reply. Until the acknowledgement, any of them could start.
void count_held(Withdrawal& withdrawal, const Job& job, const TaskSet& tasks) {
  const auto held = (tasks & job.flags.held & job.idle).size();
  const auto running = (tasks & job.running).size();
  withdrawal.done.tasks += held;
  if (running > 0) {
    withdrawal.warn(
        job.id, counted(running, "task") + " already running, and held only from running again");
  } else if (held == 0) {
    withdrawal.note_unchanged(job.id, "already ended");
  }
}

}  // namespace

void Withdrawal::take_back(Job& job, const TaskSet& tasks) {
  message.tasks.emplace_back(job.id, tasks);
  const auto offered = job.offered & tasks;
  job.offered -= offered;
  job.idle += offered;
}

void Withdrawal::take_back_offered(Job& job) {
  if (!job.offered.empty()) take_back(job, job.offered);
}

void Withdrawal::warn(JobId job, std::string_view text) {
  if (done.warnings.size() < most_warnings)
    done.warnings.push_back(fmt::format("job {}: {}", raw(job), text));
}

void Withdrawal::note_unchanged(JobId job, std::string_view why) {
  if (!is_filtered) warn(job, why);
}

void Withdrawals::cancel(Job& job, const TaskSet& tasks, Reason reason, Withdrawal& withdrawal) {
  ROTA_ASSERT(withdrawal.verb == Verb::cancel);
  const auto unfinished = tasks - job.completed - job.unsuccessful;
  if (unfinished.empty()) {
    withdrawal.note_unchanged(job.id, "already ended");
    return;
  }
  jobs_.mark_changed(job);
  job.flags.cancelling += unfinished;
  job.flags.cancel_reason = reason;
  withdrawal.take_back(job, unfinished);
  withdrawal.message.running.stop = true;
  withdrawal.done.tasks += unfinished.size();
}

void Withdrawals::change_options(Job& job, JobOptions options, Withdrawal& withdrawal) {
  if (options == job.options()) return;
  jobs_.change_options(job, share(std::move(options)));
  withdrawal.take_back(job, job.all_tasks());
}

Withdrawal Withdrawals::unfinished_cancellations() const {
  Withdrawal withdrawal{.message = {.running = {.stop = true}}, .verb = Verb::cancel};
  for (const auto& [id, job] : jobs_.all()) {
    if (!job.flags.cancelling.empty())
      withdrawal.message.tasks.emplace_back(id, job.flags.cancelling);
  }
  return withdrawal;
}

void Withdrawals::send(Withdrawal withdrawal, Outbox& out) {
  if (withdrawal.message.tasks.empty()) {
    if (withdrawal.caller)
      commits_.after_commit().reply(*withdrawal.caller, std::move(withdrawal.done));
    return;
  }
  for (const auto& [id, tasks] : withdrawal.message.tasks) ++jobs_.at(id).open_withdrawals;
  ++revision_;
  withdrawal.message.serial = take_serial();
  out.send(Role::resource, withdrawal.message);
  out.send(Role::policy, withdrawal.message);
  unacknowledged_.push_back(std::move(withdrawal));
}

std::vector<ReplyAwaitingChildren> Withdrawals::on_withdrawn(const Withdrawn& news, TimePoint now) {
  const auto were_unsettled = std::exchange(unsettled_, {});
  for (const auto& task : news.unsettled) unsettled_[task.job] += TaskSet::of(task.position);
  for (const auto& [id, tasks] : were_unsettled) {
    if (auto* job = jobs_.find(id)) end_cancelled(*job, tasks, now);
  }
  std::vector<ReplyAwaitingChildren> delayed;
  while (!unacknowledged_.empty() && unacknowledged_.front().message.serial <= news.serial) {
    auto withdrawal = std::move(unacknowledged_.front());
    unacknowledged_.pop_front();
    ++revision_;
    std::set<JobId> with_portions;
    std::set<JobId> with_new_limit;
    for (const auto& [id, tasks] : withdrawal.message.tasks) {
      auto& job = jobs_.at(id);
      if (!job.flags.portions.empty()) with_portions.insert(id);
      if (withdrawal.message.running.limit) with_new_limit.insert(id);
      finish(withdrawal, job, tasks, now);
    }
    if (withdrawal.message.running.limit)
      attempts_.set_limit(with_new_limit, *withdrawal.message.running.limit);
    if (!withdrawal.caller) continue;
    if (with_portions.empty()) {
      commits_.after_commit().reply(*withdrawal.caller, std::move(withdrawal.done));
    } else {
      delayed.push_back({*withdrawal.caller, std::move(withdrawal.done), std::move(with_portions)});
    }
  }
  return delayed;
}

void Withdrawals::finish(Withdrawal& withdrawal, Job& job, const TaskSet& tasks, TimePoint now) {
  ROTA_ASSERT(job.open_withdrawals > 0);
  --job.open_withdrawals;
  jobs_.mark_changed(job);
  jobs_.mark_offerable(job);
  if (withdrawal.cancels_waiting) {
    const auto waiting = tasks & job.idle;
    if (!waiting.empty()) job.flags.cancel_reason = Reason::user;
    job.flags.cancelling += waiting;
    withdrawal.done.tasks += waiting.size();
  }
  if (withdrawal.verb == Verb::cancel) {
    end_cancelled(job, tasks, now);
  } else if (withdrawal.verb == Verb::hold) {
    count_held(withdrawal, job, tasks);
  }
}

void Withdrawals::end_cancelled(Job& job, const TaskSet& tasks, TimePoint now) {
  // During recovery a task that seems to wait may have run, so the cancellation is repeated later.
  if (!phase_.has_recovered()) return;
  auto unstarted = (tasks & job.flags.cancelling & job.idle) - job.in_children();
  if (const auto found = unsettled_.find(job.id); found != unsettled_.end())
    unstarted -= found->second;
  jobs_.end_tasks(job, unstarted, State::cancelled, job.flags.cancel_reason, now);
}

void Withdrawals::retract(JobId first) {
  for (auto& withdrawal : unacknowledged_) {
    std::erase_if(withdrawal.message.tasks,
                  [&](const auto& entry) { return entry.first >= first; });
  }
}

void Withdrawals::check_invariants() const {
  std::map<JobId, std::uint32_t> entries;
  Serial previous = 0;
  for (const auto& withdrawal : unacknowledged_) {
    ROTA_ASSERT(withdrawal.message.serial > previous);
    previous = withdrawal.message.serial;
    for (const auto& [id, tasks] : withdrawal.message.tasks) ++entries[id];
  }
  ROTA_ASSERT(previous <= latest_serial_);
  for (const auto& [id, job] : jobs_.all()) {
    if (job.open_withdrawals == 0) continue;
    const auto node = entries.extract(id);
    ROTA_ASSERT(node && node.mapped() == job.open_withdrawals);
  }
  ROTA_ASSERT(entries.empty());
}

}  // namespace rota::jobs
