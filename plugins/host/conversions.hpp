// These turn the core's values into those of the plugin interface, and back.
#pragma once

#include <rota/plugin.hpp>

#include "core/model/errors.hpp"
#include "core/policy/task_events.hpp"

namespace rota::plugin_host {

using plugin::Job;

/// A plugin's `Job*` is an opaque pointer to the core's waiting job.
inline policy::WaitingJob& to_core(Job* job) {
  if (job == nullptr) throw Error("a null Job* was given to the pass");
  return *reinterpret_cast<policy::WaitingJob*>(job);
}

inline Job* to_plugin(policy::WaitingJob* job) { return reinterpret_cast<Job*>(job); }

inline TimePoint to_core(plugin::Time time) { return TimePoint{time.time_since_epoch()}; }

inline plugin::Time to_plugin(TimePoint time) { return plugin::Time{time.time_since_epoch()}; }

inline policy::Slot to_core(const plugin::Slot& slot) {
  policy::Slot result{.start = to_core(slot.start)};
  for (const auto worker : slot.workers) result.workers.emplace_back(WorkerId{raw(worker)});
  return result;
}

template <class Ids>
std::vector<plugin::Worker> to_plugin_workers(const Ids& ids) {
  std::vector<plugin::Worker> workers;
  workers.reserve(ids.size());
  for (const auto id : ids) workers.push_back(plugin::Worker{raw(id)});
  return workers;
}

inline std::optional<plugin::Slot> to_plugin(const std::optional<policy::Slot>& slot) {
  if (!slot) return std::nullopt;
  return plugin::Slot{to_plugin(slot->start), to_plugin_workers(slot->workers)};
}

inline plugin::Amounts to_plugin(const Resources& amounts) {
  return {.cpus_milli = amounts.cpus_milli,
          .mem_bytes = amounts.mem_bytes,
          .gpus_milli = amounts.gpus_milli,
          .disk_bytes = amounts.disk_bytes,
          .counts = amounts.named};
}

/// Returns what a request and a key say of a job. `facts` may be null.
inline plugin::JobInfo to_plugin(const Request& request, const policy::OrderKey& key,
                                 const JobFacts* facts) {
  const auto& rules = *request.rules;
  plugin::JobInfo info{.id = raw(key.job),
                       .priority = key.priority,
                       .submitted = to_plugin(key.submitted),
                       .limit = request.planned(),
                       .nodes = request.nodes,
                       .cpus_milli = request.each.cpus_milli,
                       .mem_bytes = request.each.mem_bytes,
                       .gpus_milli = request.each.gpus_milli,
                       .disk_bytes = request.each.disk_bytes,
                       .counts = request.each.named,
                       .grace = request.grace,
                       .has_preferences = !rules.prefer.empty(),
                       .has_tag_rules = !rules.with.empty() || !rules.apart.empty(),
                       .tags = rules.tags,
                       .is_lease = is_lease_request(key.job)};
  if (facts != nullptr) {
    info.name = facts->name;
    info.category = facts->category;
    info.group = facts->group;
    info.preemptible = facts->preemptible;
  }
  return info;
}

inline plugin::JobInfo to_plugin(const policy::Shape& shape, const policy::OrderKey& key,
                                 const JobFacts* facts) {
  auto info = to_plugin(shape.request, key, facts);
  info.shape = shape.serial;
  info.rules = shape.rules_hash;
  return info;
}

inline plugin::TaskInfo to_plugin(AttemptId attempt, const plugin::JobInfo& job, TimePoint start,
                                  const std::vector<Part>& parts) {
  plugin::TaskInfo task{.id = plugin::Task{raw(attempt)}, .job = job, .start = to_plugin(start)};
  task.workers.reserve(parts.size());
  for (const auto& part : parts) task.workers.push_back(plugin::Worker{raw(part.worker)});
  return task;
}

}  // namespace rota::plugin_host
