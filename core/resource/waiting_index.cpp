#include "core/resource/waiting_index.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

/// Only this many jobs of a group are counted. The rest are counted as the first ones start.
constexpr int most_counted_jobs = 64;

}  // namespace

void WaitingIndex::add(const Key& key, const Request& request) {
  auto& [stored, jobs] = *groups_.try_emplace(request).first;
  if (jobs.empty() || key < *jobs.begin()) {
    if (!jobs.empty()) order_.erase({*jobs.begin(), &stored});
    order_.emplace(key, &stored);
  }
  jobs.insert(key);
}

void WaitingIndex::remove(const Key& key, const Request& request) {
  const auto group = groups_.find(request);
  if (group == groups_.end() || !group->second.contains(key)) return;
  auto& [stored, jobs] = *group;
  order_.erase({*jobs.begin(), &stored});
  jobs.erase(key);
  if (jobs.empty()) {
    groups_.erase(group);
  } else {
    order_.emplace(*jobs.begin(), &stored);
  }
}

std::vector<WaitingTasks> WaitingIndex::first_groups(std::size_t most_groups,
                                                     const CountTasks& count_tasks) {
  std::vector<WaitingTasks> found;
  for (auto place = order_.begin(); place != order_.end() && found.size() < most_groups;) {
    const auto [first, request] = *place;
    const auto group = find_existing(groups_, *request);
    auto& jobs = group->second;
    std::int64_t tasks = 0;
    int counted = 0;
    for (auto job = jobs.begin(); job != jobs.end() && counted < most_counted_jobs;) {
      const auto count = count_tasks(*job, *request);
      tasks += count;
      if (count > 0) ++counted;
      job = count > 0 ? std::next(job) : jobs.erase(job);
    }
    if (!jobs.empty() && *jobs.begin() == first) {
      found.push_back({*request, std::min(tasks, most_tasks)});
      ++place;
      continue;
    }
    // The group's first job has gone, so the group moves back and is met again later.
    if (!jobs.empty()) order_.emplace(*jobs.begin(), request);
    place = order_.erase(place);
    if (jobs.empty()) groups_.erase(group);
  }
  return found;
}

}  // namespace rota::resource
