#include "core/queue/overview.hpp"

#include <algorithm>
#include <set>

namespace rota::queue {
namespace {

TaskRow overview_row(const jobs::Job& job, WallClock clock) {
  return {.id = {.job = job.id},
          .name = job.facts->name,
          .options = job.program.options,
          .submitted = clock.at(job.arrival())};
}

/// Returns the row of a job as it is while none of its attempts is known.
TaskRow overview_row_of_job(const jobs::Job& job, WallClock clock) {
  auto row = overview_row(job, clock);
  row.state = overall_state(job.counts);
  if (job.options().indices.is_array()) {
    row.folded = job.counts;
    row.times = job.flags.times;
  }
  return row;
}

TaskRow overview_row_of_task(const jobs::Job& job, const jobs::RunningAttempt& attempt,
                             WallClock clock) {
  const auto position = attempt.task.position;
  auto row = overview_row(job, clock);
  row.id.index = job.options().indices.index_at(position);
  row.options = options_of_task(row.options, position);
  if (job.program.table) row.row = share(job.program.table->row(position));
  row.state = State::running;
  if (job.flags.cancelling.contains(position)) row.reason = Reason::cancelling;
  row.attempts.push_back(attempt.row);
  return row;
}

/// Returns the lowest ids of the jobs that run, and one more if there are more.
std::set<JobId> first_running_jobs(const jobs::RunningAttempts& attempts, std::size_t most) {
  std::set<JobId> ids;
  for (const auto& [id, attempt] : attempts.all()) {
    if (ids.size() > most && attempt.task.job >= *ids.rbegin()) continue;
    ids.insert(attempt.task.job);
    if (ids.size() > most + 1) ids.erase(std::prev(ids.end()));
  }
  return ids;
}

}  // namespace

Overview make_overview(const GetOverview& request, const jobs::JobTable& jobs,
                       const jobs::RunningAttempts& attempts) {
  struct Listed {
    std::size_t place = 0;
    TaskSet tasks;
  };
  const auto clock = jobs.wall_clock();
  Overview overview;
  std::map<JobId, Listed> listed;
  auto room_for_tasks = GetOverview::largest_count;
  for (const auto id : first_running_jobs(attempts, request.most_jobs)) {
    overview.has_more = listed.size() == request.most_jobs;
    if (overview.has_more) break;
    const auto& job = jobs.at(id);
    const auto opened = request.opened.find(id);
    const auto wanted = opened == request.opened.end() ? request.most_tasks : opened->second;
    auto tasks = job.running.first(std::max(std::min(wanted, room_for_tasks), 1U));
    room_for_tasks -= std::min(tasks.size(), room_for_tasks);
    listed[id] = {.place = overview.jobs.size(), .tasks = std::move(tasks)};
    overview.jobs.push_back({.row = overview_row_of_job(job, clock)});
  }

  for (const auto& [id, attempt] : attempts.all()) {
    const auto found = listed.find(attempt.task.job);
    if (found == listed.end() || !found->second.tasks.contains(attempt.task.position)) continue;
    auto& entry = overview.jobs[found->second.place];
    auto row = overview_row_of_task(jobs.at(attempt.task.job), attempt, clock);
    if (entry.row.folded) {
      entry.running.push_back(std::move(row));
    } else {
      entry.row = std::move(row);
    }
  }
  for (auto& entry : overview.jobs)
    std::ranges::sort(entry.running, {}, [](const TaskRow& task) { return task.id.index; });

  for (const auto& [id, job] : jobs.all()) {
    if (job.is_finished() || !job.running.empty()) continue;
    if (overview.jobs.size() - listed.size() == request.most_jobs) {
      overview.has_more = true;
      break;
    }
    overview.jobs.push_back({.row = overview_row_of_job(job, clock)});
  }
  return overview;
}

}  // namespace rota::queue
