// Requests that the queue can answer only after asking the policy: why tasks wait, and a new
// preset.
#include <algorithm>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"
#include "core/queue/targets.hpp"

namespace rota::queue {
namespace {

using namespace std::chrono_literals;

/// A listing must not hang on a slow plugin, and `why` should say that it is slow.
constexpr Duration brief_patience = 1s;
constexpr Duration full_patience = 5s;
constexpr Duration trial_patience = 15s;  // Long enough for `--split` to replace a hung plugin.

/// The task that speaks for those: one that is ready, or else the one that is closest to it.
std::optional<Position> spokesman(const Job& job, const TaskSet& tasks) {
  const auto idle = job.idle & tasks;
  for (const auto& group : {job.offered & tasks, idle - job.flags.held - job.flags.blocked,
                            idle - job.flags.held, idle}) {
    if (!group.empty()) return group.front();
  }
  return std::nullopt;
}

}  // namespace

Explanation Queue::explain_unready(const Job& job, Position position, bool brief) {
  if (job.flags.cancelling.contains(position)) return {Reason::cancelling};
  if (job.flags.held.contains(position)) return {Reason::held};
  if (job.flags.blocked.contains(position)) {
    return {.reason = Reason::dependency,
            .blocked_by = brief ? std::vector<JobRef>{} : open_dependencies(jobs_, job, position)};
  }
  if (job.arrival() > now_) return {.reason = Reason::submit_time, .start = job.arrival()};
  if (stopping_) return {Reason::stopping};
  if (!recovered_) return {Reason::recovering};
  const auto most = job.options().max_running;
  if (job.options().spread && !job.offered.contains(position)) {
    if (auto why = explain_spread(job, position); why.reason != Reason::none) return why;
  }
  if (most == 0 || job.offered.contains(position) || job.offered.size() + job.running.size() < most)
    return {};
  Explanation result{.reason = Reason::max_running, .depth = most};
  (job.running + job.offered).first(brief ? 0 : most_blockers).for_each([&](Position other) {
    result.blocked_by.push_back(ref_of({job.id, other}));
  });
  return result;
}

JobRef Queue::ref_of(const TaskId& task) {
  const auto* job = jobs_.find(task.job);
  return {task.job, job != nullptr ? job->options().indices.index_at(task.position) : std::nullopt};
}

void Queue::explain(const Caller& caller, const Explain& request, Outbox& out) {
  Inquiry inquiry{caller, now_ + (request.brief ? brief_patience : full_patience), Explanations{}};
  ExplainTasks question{++inquiries_made_, {}, request.brief};
  for (const auto& ref : request.tasks) {
    auto& answer = inquiry.answers->list.emplace_back();
    const auto* job = jobs_.find(ref.job);
    const auto tasks = job != nullptr ? tasks_of(ref, job->options().indices) : std::nullopt;
    const auto position = tasks ? spokesman(*job, *tasks) : std::nullopt;
    if (!position) continue;
    answer = explain_unready(*job, *position, request.brief);
    if (answer.reason != Reason::none) continue;
    answer.reason = Reason::policy_busy;  // Unless it answers in time.
    if (job->options().is_sized_by_rota()) answer.request = sized_request(*job);
    inquiry.asked.push_back(inquiry.answers->list.size() - 1);
    question.tasks.push_back({job->id, *position});
  }
  if (question.tasks.empty()) {
    out.reply(caller, std::move(*inquiry.answers));
    return;
  }
  inquiries_.emplace(question.number, std::move(inquiry));
  out.send(Role::policy, std::move(question));
}

void Queue::on_findings(TaskExplanations& findings, Outbox& out) {
  auto node = inquiries_.extract(findings.number);
  if (!node) return;
  auto& inquiry = node.mapped();
  for (std::size_t nth = 0; nth < findings.list.size(); ++nth) {
    auto& [explanation, running, running_without_limit] = findings.list[nth];
    for (const auto& task : running) explanation.blocked_by.push_back(ref_of(task));
    for (const auto& task : running_without_limit)
      explanation.without_limit.push_back(ref_of(task));
    auto& answer = inquiry.answers->list.at(inquiry.asked.at(nth));
    explanation.request = std::move(answer.request);
    answer = std::move(explanation);
  }
  out.reply(inquiry.caller, std::move(*inquiry.answers));
}

void Queue::on_use_preset(const Caller& caller, UsePreset& request, Outbox& out) {
  inquiries_.emplace(++inquiries_made_, Inquiry{caller, now_ + trial_patience});
  out.send(Role::policy, Trial{inquiries_made_, std::move(request), {}});
}

void Queue::on_trial(Trial& trial, Outbox& out) {
  const auto node = inquiries_.extract(trial.number);
  if (!node) return;
  const auto& caller = node.mapped().caller;
  if (!trial.problem.empty()) {
    out.reply(caller, Failure{std::move(trial.problem), true});
    return;
  }
  const auto& settings = trial.request.settings;
  next_.settings = settings;
  // The reply goes first: a plugin that crashes at once must not make the client ask again.
  next_.mail.reply(caller, Done{});
  next_.mail.send(Role::resource, Retune{settings});
  next_.mail.send(Role::policy, Retune{settings});
  next_.mail.notice("switched to preset " + printable(settings.preset));
  jobs_.record(std::move(trial.request));
}

TimePoint Queue::give_up_on_inquiries(Outbox& out) {
  auto wake = never;
  for (auto entry = inquiries_.begin(); entry != inquiries_.end();) {
    auto& inquiry = entry->second;
    if (now_ < inquiry.deadline) {
      wake = std::min(wake, (entry++)->second.deadline);
    } else {
      if (inquiry.answers) {
        out.reply(inquiry.caller, std::move(*inquiry.answers));
      } else {
        out.reply(
            inquiry.caller,
            Failure{"nothing was changed, because the present plugin is in a long pass, or hangs: "
                    "run `rota stop --keep-running`, then `rota start --preset P`"});
      }
      entry = inquiries_.erase(entry);
    }
  }
  return wake;
}

}  // namespace rota::queue
