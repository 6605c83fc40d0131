#include "actors/journal/unreported.hpp"

#include <algorithm>
#include <set>

#include "actors/journal/listing.hpp"

namespace rota::actors {
namespace {

/// Says whether the indices name every task of the job that ended badly.
bool covers_all_failures(Store& store, JobId id, const std::set<std::uint32_t>& indices) {
  const auto job = store.job(id);
  if (!job) return false;
  const auto is_unsuccessful = [&](std::uint32_t index) {
    const auto position = job->options->indices.position_of(index);
    return position && describe_task(store, *job, *position).state > State::completed;
  };
  return std::ranges::count_if(indices, is_unsuccessful) == job->counts.unsuccessful();
}

}  // namespace

void note_if_unreported(Store& store, const record::TasksEnded& ended) {
  // A user who has cancelled a job needs no report of that.
  if (ended.state == State::completed || ended.reason == Reason::user) return;
  store.database().run("INSERT OR IGNORE INTO unreported VALUES(?1, checksum_of(?1))", ended.job);
}

void remove_reported(Store& store, const Reported& reported) {
  auto& database = store.database();
  std::map<JobId, std::set<std::uint32_t>> tasks;
  for (const auto& [first, last, index] : reported.targets) {
    if (index) {
      tasks[first].insert(*index);
    } else {
      database.run("DELETE FROM unreported WHERE job BETWEEN ? AND ?", first, last);
    }
  }
  for (const auto& [job, indices] : tasks) {
    if (covers_all_failures(store, job, indices))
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
