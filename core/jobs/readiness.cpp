#include "core/jobs/readiness.hpp"

#include <algorithm>

namespace rota::jobs {
namespace {

/// The client has checked the inputs of any job without dependencies, as it submitted the job.
bool needs_input_search(const Job& job) {
  const auto& options = job.options();
  return options.staging && !options.staging->inputs.empty() && !options.staging->home.empty() &&
         !options.dependencies.empty();
}

}  // namespace

TaskSet Readiness::unhindered(const Job& job, const TaskSet& withheld) const {
  if (job.open_withdrawals > 0) return {};
  auto tasks =
      job.idle - job.flags.held - job.flags.blocked - job.flags.cancelling - job.in_children();
  if (!withheld.empty()) tasks -= withheld;
  commits_.remove_uncommitted(job.id, tasks);
  return tasks;
}

TaskSet Readiness::ready_tasks(const Job& job, std::uint32_t limit, const TaskSet& withheld) const {
  const auto in_flight =
      limit == 0 ? 0 : job.offered.size() + (job.running + job.in_children()).size();
  if (limit > 0 && in_flight >= limit) return {};
  auto tasks = unhindered(job, withheld);
  if (needs_input_search(job)) {
    const auto search = searches_.find(job.id);
    tasks = search == searches_.end() ? TaskSet{} : tasks & search->second.found;
  }
  if (limit == 0) return tasks;
  return tasks.first(limit - in_flight);
}

void Readiness::look_for_inputs(const Job& job, const TaskSet& withheld, Outbox& out) {
  if (!needs_input_search(job)) return;
  auto& search = searches_[job.id];
  if (!search.asked.empty()) return;
  const auto& staging = *job.options().staging;
  const auto at_once = std::max<std::size_t>(most_paths_to_find / staging.inputs.size(), 1);
  search.asked =
      (unhindered(job, withheld) - search.found).first(static_cast<std::uint32_t>(at_once));
  if (search.asked.empty()) return;
  FindInputs question{staging.home, {}, job.id};
  search.asked.for_each([&](Position position) {
    for (auto& input : inputs_of(job.program, job.id, position))
      question.paths.push_back(std::move(input.path));
  });
  out.send(Role::file_server, std::move(question));
}

bool Readiness::on_inputs_found(Job& job, const InputsFound& answer, const TaskSet& withheld,
                                TimePoint now, Outbox& out) {
  const auto search = searches_.find(job.id);
  if (search == searches_.end()) return false;
  auto found = std::exchange(search->second.asked, {});
  std::vector<Position> asked;
  found.for_each([&](Position position) { asked.push_back(position); });
  std::map<Position, std::string> missing;
  for (const auto& [path_index, problem] : answer.problems) {
    const auto nth = path_index / job.options().staging->inputs.size();
    if (nth >= asked.size()) continue;
    missing.try_emplace(asked[nth], problem);
    found.erase(asked[nth]);
  }
  search->second.found += found;
  for (auto& [position, problem] : missing) {
    if (unhindered(job, withheld).contains(position))
      fail_for_input(job, position, std::move(problem), now, out);
  }
  jobs_.mark_offerable(job);
  return true;
}

// The failure counts as an attempt on no worker, so that there is a record that names the file.
void Readiness::fail_for_input(Job& job, Position position, std::string problem, TimePoint now,
                               Outbox& out) {
  const TaskId task{job.id, position};
  RunningAttempt attempt{.task = task,
                         .row = {.id = AttemptId{numbers_.take()},
                                 .number = jobs_.history(task).attempts + 1,
                                 .request = job.options().request_of_task(position),
                                 .start = jobs_.wall_clock().at(now)},
                         .start = now};
  const Result result{.outcome = Outcome::missing_input, .message = std::move(problem), .end = now};
  job.mark_running(position);
  outcomes_.conclude(std::move(attempt), result, std::nullopt, now, out);
}

void Readiness::check_invariants() const {
  for (const auto& [id, search] : searches_) {
    ROTA_ASSERT(needs_input_search(jobs_.at(id)));
    ROTA_ASSERT((search.asked & search.found).empty());
  }
}

}  // namespace rota::jobs
