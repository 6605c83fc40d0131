#include "core/jobs/group_accounts.hpp"

namespace rota::jobs {
namespace {

/// Further groups are charged as the one without a name.
constexpr std::size_t most_groups = 10'000;

/// An attempt that runs in a child is charged there.
bool is_charged(const Job& job, const RunningAttempt& attempt) {
  return job.options().is_charged() && attempt.runs_here();
}

void charge(const Job& job, const RunningAttempt& attempt, TimePoint until, GroupUse& use) {
  use.add_run(attempt.row.request, until - attempt.start);
  if (attempt.row.number == 1) use.add_task(attempt.start - job.arrival());
}

}  // namespace

void GroupAccounts::on_ended(const Job& job, const RunningAttempt& attempt, const Result& result) {
  if (result.outcome == Outcome::unstarted || !is_charged(job, attempt)) return;
  const auto& group = job.facts->group;
  const bool has_room = use_.size() < most_groups || use_.contains(group);
  auto& entry = *use_.try_emplace(has_room ? group : "").first;
  charge(job, attempt, result.vacated(), entry.second);
  changed_.insert(&entry);
}

void GroupAccounts::record_changes() {
  for (const auto* entry : changed_)
    jobs_.record(record::GroupCharged{entry->first, entry->second});
  changed_.clear();
}

Groups GroupAccounts::describe(const RunningAttempts& attempts, TimePoint now) const {
  Groups groups{.use = use_};
  for (const auto& [id, attempt] : attempts.all()) {
    const auto& job = jobs_.at(attempt.task.job);
    if (!is_charged(job, attempt)) continue;
    charge(job, attempt, now, groups.use[job.facts->group]);
    auto& present = groups.present[job.facts->group];
    present.held.add(Amounts::of(attempt.row.request));
    ++present.running;
  }
  // Neighbouring jobs mostly share their facts, which saves looking their group up.
  const JobFacts* facts = nullptr;
  Groups::Present* present = nullptr;
  for (const auto& [id, job] : jobs_.all()) {
    const auto waiting = job.idle.size() + job.offered.size();
    if (waiting == 0) continue;
    if (std::exchange(facts, job.facts.get()) != job.facts.get())
      present = &groups.present[job.facts->group];
    not_null(present).waiting += waiting;
  }
  return groups;
}

}  // namespace rota::jobs
