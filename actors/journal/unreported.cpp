#include "actors/journal/unreported.hpp"

#include <map>

#include "actors/journal/store.hpp"

namespace rota::actors {
namespace {

/// Says whether the targets name every task of the job that ended badly.
bool covers_all_failures(Store& store, JobId id, const std::vector<Target>& targets) {
  const auto job = store.job(id);
  if (!job) return false;
  TaskSet named;
  for (const auto& target : targets) {
    if (const auto tasks = target.tasks(job->options->indices)) named += *tasks;
  }
  if (std::int64_t{named.size()} < job->counts.unsuccessful()) return false;
  TaskSet failures;
  for (const auto& range : ranges_to_search(named)) {
    for (const auto& end : store.ends(id, range)) {
      if (end.state > State::completed) failures.insert(end.tasks);
    }
  }
  return std::int64_t{(failures & named).size()} == job->counts.unsuccessful();
}

}  // namespace

void note_if_unreported(Store& store, const record::TasksEnded& ended) {
  // A user who has cancelled a job needs no report of that.
  if (ended.state == State::completed || ended.reason == Reason::user) return;
  store.database().run("INSERT OR IGNORE INTO unreported VALUES(?1, checksum_of(?1))", ended.job);
}

void remove_reported(Store& store, const Reported& reported) {
  auto& database = store.database();
  std::map<JobId, std::vector<Target>> partly_named;
  for (const auto& target : reported.targets) {
    if (target.names_whole_jobs()) {
      database.run("DELETE FROM unreported WHERE job BETWEEN ? AND ?", target.first, target.last);
    } else {
      partly_named[target.first].push_back(target);
    }
  }
  for (const auto& [job, targets] : partly_named) {
    if (covers_all_failures(store, job, targets))
      database.run("DELETE FROM unreported WHERE job = ?", job);
  }
}

Unreported list_unreported(Store& store, const ListUnreported& /*request*/) {
  Unreported list;
  for (auto rows = store.database().query("SELECT job FROM unreported ORDER BY job");
       rows.next();) {
    const auto id = rows.get<JobId>(0);
    const auto job = store.job(id);
    if (!job || job->options->origin || job->counts.unsuccessful() == 0) continue;
    if (list.jobs.empty() || raw(list.jobs.back().last) + 1 != raw(id))
      list.jobs.push_back({.first = id, .last = id});
    list.jobs.back().last = id;
  }
  return list;
}

}  // namespace rota::actors
