#include "core/jobs/group_accounts.hpp"

namespace rota::jobs {
namespace {

void charge(const Job& job, const RunningAttempt& attempt, TimePoint until, GroupUse& use) {
  use.add_run(attempt.row.request, until - attempt.start);
  if (attempt.row.number == 1) use.add_task(attempt.start - job.arrival());
}

}  // namespace

void GroupAccounts::on_ended(const Job& job, const RunningAttempt& attempt, const Result& result) {
  if (result.outcome == Outcome::unstarted || !job.options().is_charged()) return;
  auto& entry = *use_.try_emplace(job.facts->group).first;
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
    if (!job.options().is_charged()) continue;
    charge(job, attempt, now, groups.use[job.facts->group]);
    auto& present = groups.present[job.facts->group];
    present.held.add(Amounts::of(attempt.row.request));
    ++present.running;
  }
  for (const auto& [id, job] : jobs_.all()) {
    if (const auto waiting = job.idle.size() + job.offered.size(); waiting > 0)
      groups.present[job.facts->group].waiting += waiting;
  }
  return groups;
}

}  // namespace rota::jobs
