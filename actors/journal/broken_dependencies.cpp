#include "actors/journal/broken_dependencies.hpp"

#include "actors/journal/schema.hpp"

namespace rota::actors {
namespace {

constexpr int longest_chain = 200;

}  // namespace

std::optional<BrokenBy> BrokenDependencies::cause_of(const Store::JobRow& job, Position position) {
  return search(job, position, 0);
}

std::optional<BrokenBy> BrokenDependencies::cause_of_first(const Store::JobRow& job) {
  if (job.options->dependencies.empty() || job.counts[State::cancelled] == 0) return std::nullopt;
  const auto end = first_end(job.id, State::cancelled);
  return end && end->reason == Reason::dependency ? cause_of(job, end->tasks.begin) : std::nullopt;
}

std::optional<BrokenBy> BrokenDependencies::search(const Store::JobRow& job, Position position,
                                                   int depth) {
  const auto& dependencies = job.options->dependencies;
  const bool differs_by_task = std::ranges::count(dependencies, After::each, &Dependency::kind) > 0;
  const TaskId key{job.id, differs_by_task ? position : 0};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  std::optional<BrokenBy> cause;
  for (auto dependency : dependencies) {
    if (dependency.kind == After::each)
      dependency.on.index = job.options->indices.index_at(position);
    cause = examine(dependency, depth);
    if (cause) break;
  }
  return known_[key] = cause;
}

std::optional<BrokenBy> BrokenDependencies::examine(const Dependency& dependency, int depth) {
  if (dependency.kind == After::any || dependency.kind == After::start) return std::nullopt;
  ++jobs_read_;
  const auto job = store_.job(dependency.on.job);
  const auto tasks = job ? tasks_of(dependency.on, job->options->indices) : std::nullopt;
  if (!job || !tasks) return std::nullopt;

  std::optional<Store::End> end;
  if (dependency.on.index) {
    const auto ends = store_.ends(job->id, tasks->ranges().front());
    if (!ends.empty()) end = ends.front();
  } else if (job->counts[State::completed] == job->counts.total()) {
    end = {.state = State::completed};
  } else {
    for (const auto state : {State::failed, State::timeout, State::cancelled}) {
      if (!end && job->counts[state] > 0) end = first_end(job->id, state);
    }
  }
  if (!end || (end->state == State::completed) != (dependency.kind == After::fail))
    return std::nullopt;
  if (end->state == State::completed) return BrokenBy{dependency.on, State::completed};
  const auto earlier = end->reason == Reason::dependency && depth < longest_chain
                           ? search(*job, end->tasks.begin, depth + 1)
                           : std::nullopt;
  return earlier.value_or(
      BrokenBy{{job->id, job->options->indices.index_at(end->tasks.begin)}, end->state});
}

std::optional<Store::End> BrokenDependencies::first_end(JobId job, State state) {
  auto rows = store_.database().query("SELECT first, reason FROM ends WHERE " ENDED_BADLY
                                      " AND state = ? AND job = ? ORDER BY first",
                                      state, job);
  if (!rows.next()) return std::nullopt;
  const auto first = rows.get<Position>(0);
  return Store::End{.tasks = {first, first + 1}, .state = state, .reason = rows.get<Reason>(1)};
}

}  // namespace rota::actors
