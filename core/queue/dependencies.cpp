#include "core/queue/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/messages/explaining.hpp"
#include "core/model/text.hpp"
#include "core/queue/targets.hpp"

namespace rota::queue {
namespace {

enum class Standing : std::uint8_t { open, met, broken };

Standing standing(After kind, bool over, bool failed) {
  if (kind == After::ok || kind == After::each) {
    if (failed) return Standing::broken;
  } else if (kind == After::fail && over && !failed) {
    return Standing::broken;
  }
  return over ? Standing::met : Standing::open;
}

Standing standing(After kind, const Job* prerequisite, std::optional<std::uint32_t> index) {
  if (prerequisite == nullptr) return Standing::broken;
  if (!index) {
    return standing(kind, prerequisite->is_finished(), !prerequisite->unsuccessful.empty());
  }
  const auto position = prerequisite->options().indices.position_of(*index);
  if (!position) return Standing::broken;
  const bool failed = prerequisite->unsuccessful.contains(*position);
  return standing(kind, failed || prerequisite->completed.contains(*position), failed);
}

Standing standing(Jobs& jobs, const Dependency& dependency) {
  return standing(dependency.kind, jobs.find(dependency.on.job), dependency.on.index);
}

/// The tasks of `to` that have the same indices as those tasks of `from`.
TaskSet counterparts(const TaskSet& tasks, const Job& from, const Job& to) {
  if (from.options().indices == to.options().indices) return tasks;
  TaskSet result;
  tasks.for_each([&](Position position) {
    const auto index = from.options().indices.index_at(position);
    if (const auto other = to.options().indices.position_of(index.value_or(0)))
      result.insert(*other);
  });
  return result;
}

bool is_each(const Dependency& dependency) { return dependency.kind == After::each; }

/// The tasks for which some task-by-task prerequisite has ended.
TaskSet every_candidate(Jobs& jobs, const Job& job) {
  TaskSet candidates;
  for (const auto& dependency : job.options().dependencies) {
    const auto* other = is_each(dependency) ? jobs.find(dependency.on.job) : nullptr;
    if (other != nullptr) {
      candidates += counterparts(other->completed + other->unsuccessful, *other, job);
    }
  }
  return candidates;
}

/// Given that no dependency on a whole job is broken.
Review review_candidates(Jobs& jobs, const Job& job, const TaskSet& candidates) {
  const auto& dependencies = job.options().dependencies;
  // From the back, because the last to be submitted is usually the last to end.
  const bool rest_met = std::all_of(
      dependencies.rbegin(), dependencies.rend(),
      [&](const auto& one) { return is_each(one) || standing(jobs, one) == Standing::met; });
  if (std::ranges::none_of(dependencies, is_each))
    return {rest_met ? job.flags.blocked : TaskSet{}, {}};

  Review review;
  (candidates & job.flags.blocked).for_each([&](Position position) {
    bool met = rest_met;
    for (const auto& dependency : dependencies) {
      if (!is_each(dependency)) continue;
      const auto own = standing(After::each, jobs.find(dependency.on.job),
                                job.options().indices.index_at(position));
      if (own == Standing::broken) review.broken.insert(position);
      met = met && own == Standing::met;
    }
    if (met) review.met.insert(position);
  });
  return review;
}

}  // namespace

Review review_dependencies(Jobs& jobs, const Job& job) {
  if (job.flags.blocked.empty()) return {};
  for (const auto& dependency : job.options().dependencies) {
    if (!is_each(dependency) && standing(jobs, dependency) == Standing::broken) {
      return {{}, job.flags.blocked};
    }
  }
  return review_candidates(jobs, job, every_candidate(jobs, job));
}

Review review_dependencies(Jobs& jobs, const Job& job, const Job& prerequisite,
                           const TaskSet& ended) {
  if (job.flags.blocked.empty()) return {};
  TaskSet candidates;
  for (const auto& dependency : job.options().dependencies) {
    if (dependency.on.job != prerequisite.id) continue;
    if (is_each(dependency)) {
      candidates += counterparts(ended, prerequisite, job);
      continue;
    }
    const auto own = standing(jobs, dependency);
    if (own == Standing::broken) return {{}, job.flags.blocked};
    if (own == Standing::met) candidates += every_candidate(jobs, job);
  }
  return review_candidates(jobs, job, candidates);
}

std::vector<JobRef> open_dependencies(Jobs& jobs, const Job& job, Position position) {
  std::vector<JobRef> open;
  for (auto dependency : job.options().dependencies) {
    if (is_each(dependency)) dependency.on.index = job.options().indices.index_at(position);
    if (open.size() < most_blockers && standing(jobs, dependency) == Standing::open)
      open.push_back(dependency.on);
  }
  return open;
}

std::string check_dependency(const JobOptions& options, const Dependency& dependency,
                             const Indices& theirs) {
  if (!is_each(dependency)) {
    return tasks_of(dependency.on, theirs) ? "" : no_such_task(dependency.on, theirs);
  }
  if (dependency.on.index || !theirs.is_array() || !options.indices.is_array()) {
    return fmt::format(
        "--after-each {} pairs the tasks of two sweeps, and one of these is not a sweep: use "
        "--after-ok",
        dependency.on.text());
  }
  for (Position position = 0; theirs != options.indices && position < options.indices.tasks();
       ++position) {
    const JobRef counterpart{dependency.on.job, options.indices.index_at(position)};
    if (!tasks_of(counterpart, theirs)) return "--after-each: " + no_such_task(counterpart, theirs);
  }
  return {};
}

}  // namespace rota::queue
