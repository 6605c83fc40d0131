#include "core/model/amendment.hpp"

#include <algorithm>

namespace rota::inline model {

void TaskChanges::add(const TaskChanges& later) {
  if (later.cpus_milli) cpus_milli = later.cpus_milli;
  if (later.gpus_milli) gpus_milli = later.gpus_milli;
  if (later.mem_bytes) mem_bytes = later.mem_bytes;
  if (later.limit) limit = later.limit;
  for (const auto& variable : later.env) {
    const auto name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(env, [&](const std::string& earlier) { return earlier.starts_with(name); });
    env.push_back(variable);
  }
}

Request TaskChanges::applied_to(Request request) const {
  request.each.cpus_milli = cpus_milli.value_or(request.each.cpus_milli);
  request.each.gpus_milli = gpus_milli.value_or(request.each.gpus_milli);
  request.each.mem_bytes = mem_bytes.value_or(request.each.mem_bytes);
  request.guess_mem = request.guess_mem && !mem_bytes;
  request.limit = limit.value_or(request.limit);
  return request;
}

const Amendments::Entry* Amendments::find(Position position) const {
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return entry.tasks.contains(position); });
  return found == entries.end() ? nullptr : &*found;
}

void Amendments::insert(Entry entry) {
  if (entry.tasks.empty() || entry.changes.empty()) return;
  const auto same = std::ranges::find(entries, entry.changes, &Entry::changes);
  if (same == entries.end()) {
    entries.push_back(std::move(entry));
  } else {
    same->tasks += entry.tasks;
  }
}

void Amendments::add(TaskSet tasks, const TaskChanges& changes) {
  for (auto& earlier : std::exchange(entries, {})) {
    Entry changed{.tasks = earlier.tasks & tasks, .changes = earlier.changes};
    changed.changes.add(changes);
    tasks -= changed.tasks;
    earlier.tasks -= changed.tasks;
    insert(std::move(earlier));
    insert(std::move(changed));
  }
  insert({.tasks = std::move(tasks), .changes = changes});
}

void Amendments::forget(bool limits, bool memory) {
  for (auto& entry : std::exchange(entries, {})) {
    if (limits) entry.changes.limit.reset();
    if (memory) entry.changes.mem_bytes.reset();
    insert(std::move(entry));
  }
}

std::vector<TasksOfOneSize> split_by_size(TaskSet tasks, const Request& own,
                                          const Amendments* amendments) {
  std::vector<TasksOfOneSize> sizes{{own, std::move(tasks)}};
  if (amendments == nullptr) return sizes;
  for (const auto& entry : amendments->entries) {
    const auto amended = entry.tasks & sizes.front().tasks;
    if (amended.empty()) continue;
    sizes.front().tasks -= amended;
    auto request = entry.changes.applied_to(own);
    auto same = std::ranges::find(sizes, request, &TasksOfOneSize::request);
    if (same == sizes.end()) same = sizes.insert(same, {.request = std::move(request)});
    same->tasks += amended;
  }
  return sizes;
}

}  // namespace rota::inline model
