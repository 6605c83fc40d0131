// These functions turn the ids that users type into tasks, and word the errors for wrong ids.
#pragma once

#include <optional>
#include <string>

#include "core/model/job.hpp"
#include "core/model/task_set.hpp"

namespace rota::inline model {

/// Returns the tasks that the reference names, or nothing if the job has no such task.
inline std::optional<TaskSet> tasks_of(const JobRef& ref, const Indices& indices) {
  if (!ref.index) return TaskSet{0, indices.tasks()};
  const auto position = indices.position_of(*ref.index);
  return position ? std::optional{TaskSet::of(*position)} : std::nullopt;
}

inline std::string no_such_job(JobId job) {
  return "there is no job " + JobRef{job, {}}.text() +
         " (`rota jobs --all` lists those that have not been purged)";
}

inline std::string no_such_task(const JobRef& ref, const Indices& indices) {
  constexpr std::size_t longest = 80;
  const auto text = indices.text();
  return "there is no task " + ref.text() + ": job " + JobRef{ref.job, {}}.text() +
         (indices.is_array() ? " has the indices " + text.substr(0, longest) : " is not an array") +
         (text.size() > longest ? "..." : "");
}

}  // namespace rota::inline model
