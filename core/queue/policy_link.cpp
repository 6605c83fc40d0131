#include "core/queue/policy_link.hpp"

#include <algorithm>

#include "core/model/targets.hpp"
#include "core/model/text.hpp"

namespace rota::queue {
namespace {

/// A listing must not hang on a slow plugin, and `rota why` should say that the plugin is slow.
constexpr Duration brief_explain_patience = std::chrono::seconds{1};
constexpr Duration full_explain_patience = std::chrono::seconds{5};
/// This is long enough for `--split` to replace a plugin that hangs.
constexpr Duration trial_patience = std::chrono::seconds{15};

/// Returns the waiting task that stands for these: one that is offered, or else is closest to it.
std::optional<Position> representative_of(const jobs::Job& job, const TaskSet& tasks) {
  if (const auto offered = job.offered & tasks; !offered.empty()) return offered.front();
  const auto idle = job.idle & tasks;
  const auto released = idle - job.flags.held;
  for (const auto& group : {released - job.flags.blocked, released, idle}) {
    if (!group.empty()) return group.front();
  }
  return std::nullopt;
}

}  // namespace

PolicyLink::PolicyLink(Settings settings, jobs::JobTable& jobs, jobs::Commits& commits,
                       jobs::WorkerTable& workers, jobs::Sizer& sizer, const jobs::Phase& phase,
                       const tree::Tree& tree)
    : jobs_(jobs), commits_(commits), workers_(workers), sizer_(sizer), phase_(phase), tree_(tree) {
  use_settings(std::move(settings));
}

void PolicyLink::use_settings(Settings settings) {
  settings_ = std::move(settings);
  workers_.set_overcommit(settings_.mem_overcommit_milli());
}

void PolicyLink::on_policy_state(PolicyState&& state) {
  use_settings(std::move(state.settings));
  plugin_ = {.refused = state.refused,
             .keeps_state = state.keeps_state,
             .expects_run_times = state.expects_run_times,
             .state_warning = std::move(state.state_warning)};
  sizer_.on_capacity_changed();
}

void PolicyLink::on_use_preset(const Caller& caller, UsePreset&& request, TimePoint now,
                               Outbox& out) {
  const auto number = ++questions_asked_;
  questions_.emplace(
      number, Question{.caller = caller, .deadline = now + trial_patience, .change = request});
  out.send(Role::policy, TryPreset{.number = number, .request = std::move(request)});
}

void PolicyLink::on_trial(TryPreset&& trial, Outbox& out) {
  auto question = questions_.extract(trial.number);
  if (!question || question.mapped().answers) return;
  const auto& caller = question.mapped().caller;
  if (!trial.problem.empty()) {
    out.reply(caller, Failure{.message = std::move(trial.problem), .bad_input = true});
    return;
  }
  // The policy may run on a worker, which has no say in what the head loads.
  auto& change = question.mapped().change;
  const auto& settings = change.settings;
  commits_.switch_settings_after_commit(settings);
  auto& mail = commits_.after_commit();
  // The reply goes first, so that a plugin that crashes at once cannot make the client ask again.
  mail.reply(caller, Done{});
  mail.send(Role::resource, ApplySettings{settings});
  mail.send(Role::policy, ApplySettings{settings});
  mail.notice("switched to preset " + printable(settings.preset));
  jobs_.record(std::move(change));
}

void PolicyLink::on_preset_committed(Settings settings) {
  use_settings(std::move(settings));
  plugin_.refused = 0;
}

void PolicyLink::on_explain(const Caller& caller, Explain&& request) {
  new_explains_.emplace_back(caller, std::move(request));
}

void PolicyLink::explain_all(TimePoint now, Outbox& out) {
  for (const auto& [caller, request] : std::exchange(new_explains_, {}))
    explain(caller, request, now, out);
}

void PolicyLink::explain(const Caller& caller, const Explain& request, TimePoint now, Outbox& out) {
  const auto patience = request.brief ? brief_explain_patience : full_explain_patience;
  Question question{.caller = caller, .deadline = now + patience, .answers = Explanations{}};
  ExplainTasks message{
      .number = ++questions_asked_, .brief = request.brief, .is_continued = request.is_continued};
  for (const auto& ref : request.tasks) {
    auto& answer = question.answers->list.emplace_back();
    const auto* job = jobs_.find(ref.job);
    if (job == nullptr) continue;
    const auto tasks = tasks_of(ref, job->options().indices);
    const auto position = tasks ? representative_of(*job, *tasks) : std::nullopt;
    if (!position) continue;
    answer = explain_unready(*job, *position, request.brief, now);
    answer.interruption = jobs_.history({job->id, *position}).interruption;
    if (answer.reason != Reason::none) continue;
    answer.reason = Reason::policy_busy;  // This stays unless the policy answers in time.
    if (job->options().is_sized_by_rota()) answer.request = sizer_.request_of(*job);
    const auto& amendments = job->options().amendments;
    if (const auto* amendment = amendments ? amendments->find(*position) : nullptr)
      answer.request = amendment->changes.applied_to(sizer_.request_of(*job));
    question.asked.push_back(question.answers->list.size() - 1);
    question.jobs.push_back(job->id);
    message.tasks.push_back({job->id, *position});
  }
  if (message.tasks.empty()) {
    out.reply(caller, std::move(*question.answers));
    return;
  }
  questions_.emplace(message.number, std::move(question));
  out.send(Role::policy, std::move(message));
}

Explanation PolicyLink::explain_unready(const jobs::Job& job, Position position, bool is_brief,
                                        TimePoint now) const {
  if (job.flags.cancelling.contains(position)) return {.reason = Reason::cancelling};
  if (job.flags.held.contains(position)) return {.reason = Reason::held};
  if (job.flags.blocked.contains(position)) {
    Explanation why{.reason = Reason::dependency};
    if (!is_brief) why.blocked_by = jobs::open_dependencies(jobs_, job, position);
    return why;
  }
  if (job.arrival() > now)
    return {.reason = Reason::submit_time, .start = jobs_.wall_clock().at(job.arrival())};
  if (phase_.is_stopping()) return {.reason = Reason::stopping};
  if (!phase_.has_recovered()) return {.reason = Reason::recovering};
  if (job.offered.contains(position)) return {};
  if (job.options().spread) {
    auto why = tree_.spreader().explain(job, position, now);
    if (why.reason != Reason::none) return why;
  }
  const auto limit = job.options().max_running;
  if (limit == 0 || job.offered.size() + job.running.size() < limit) return {};
  Explanation why{.reason = Reason::max_running, .depth = limit};
  (job.running + job.offered).first(is_brief ? 0 : most_blockers).for_each([&](Position other) {
    why.blocked_by.push_back(jobs_.ref_of({job.id, other}));
  });
  return why;
}

void PolicyLink::on_task_explanations(TaskExplanations&& answer, TimePoint now, Outbox& out) {
  const auto found = questions_.find(answer.number);
  if (found == questions_.end()) return;
  auto& question = found->second;
  if (!question.answers || answer.list.size() > question.asked.size()) return;
  for (std::size_t nth = 0; nth < answer.list.size(); ++nth) {
    auto& [explanation, start, running, running_without_limit] = answer.list[nth];
    if (start) explanation.start = jobs_.wall_clock().at(*start);
    // The leases of an elastic child are all attempts of the same task.
    const auto add_once = [&](std::vector<JobRef>& list, TaskId task) {
      if (const auto ref = jobs_.ref_of(task); std::ranges::count(list, ref) == 0)
        list.push_back(ref);
    };
    for (const auto& task : running) add_once(explanation.blocked_by, task);
    for (const auto& task : running_without_limit) add_once(explanation.without_limit, task);
    auto& placeholder = question.answers->list[question.asked[nth]];
    explanation.request = std::move(placeholder.request);
    if (const auto* job = jobs_.find(question.jobs[nth]))
      tree_.blame_parent(explanation.request.value_or(job->options().request), explanation, now);
    explanation.interruption = placeholder.interruption;
    placeholder = std::move(explanation);
  }
  out.reply(question.caller, std::move(*question.answers));
  questions_.erase(found);
}

void PolicyLink::on_disconnected(const Address& client, Outbox& out) {
  std::erase_if(new_explains_, [&](const auto& entry) { return entry.first.client == client; });
  std::erase_if(questions_, [&](const auto& entry) {
    const auto& [number, question] = entry;
    if (question.caller.client != client) return false;
    if (question.answers) out.send(Role::policy, DropQuestion{number});
    return true;
  });
}

TimePoint PolicyLink::give_up_on_overdue(TimePoint now, Outbox& out) {
  auto wake = never;
  for (auto entry = questions_.begin(); entry != questions_.end();) {
    auto& question = entry->second;
    if (now < question.deadline) {
      wake = std::min(wake, question.deadline);
      ++entry;
      continue;
    }
    if (question.answers) {
      out.send(Role::policy, DropQuestion{entry->first});
      out.reply(question.caller, std::move(*question.answers));
    } else {
      out.reply(
          question.caller,
          Failure{"nothing was changed, because the present plugin is in a long pass, or hangs: "
                  "run `rota stop --keep-running`, then `rota start --preset P`"});
    }
    entry = questions_.erase(entry);
  }
  return wake;
}

}  // namespace rota::queue
