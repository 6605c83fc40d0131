#include "client/failures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/complaints.hpp"
#include "client/listing.hpp"
#include "client/task_rows.hpp"

namespace rota::client {
namespace {

std::vector<TaskRow> list_unsuccessful(Client& client, ListTasks request, std::size_t count) {
  const auto allowed = request.states;
  request.fold = false;
  std::vector<TaskRow> tasks;
  for (auto states : {std::vector{State::failed, State::timeout}, std::vector{State::cancelled}}) {
    std::erase_if(states, [&](State state) {
      return !allowed.empty() && std::ranges::count(allowed, state) == 0;
    });
    if (states.empty()) continue;
    request.states = std::move(states);
    std::ranges::move(first_tasks(client, request, count - tasks.size()),
                      std::back_inserter(tasks));
  }
  return tasks;
}

/// Describes how the task has ended, without what is particular to it.
std::string ending_key(const TaskRow& task) {
  const auto* result = task.state == State::failed ? final_result(task) : nullptr;
  return fmt::format("{} {} {} {}", raw(task.state), raw(task.reason),
                     result != nullptr ? result->exit_code : 0,
                     task.broken_by ? raw(task.broken_by->task.job) : 0);
}

/// Returns what the words for the task's reason may have beyond its `ending_key`.
std::string details_of_ending(const TaskRow& task) {
  if (task.broken_by) return task.broken_by->task.text();
  const auto* result = final_result(task);
  return result != nullptr && task.state == State::failed ? result->message : "";
}

/// Collects the tasks that have ended in one way, and tells them apart by their complaints.
class GroupsOfOneEnding {
 public:
  void add(const TaskRow& task, Complaint complaint) {
    const auto [place, is_new] = places_.try_emplace(complaint.gist, groups_.size());
    if (is_new) groups_.push_back({.example = task, .last_lines = std::move(complaint.lines)});
    auto& group = groups_[place->second];
    group.tasks.push_back(task.id);
    if (details_of_ending(task) != details_of_ending(group.example))
      group.likeness = FailureGroup::Likeness::similar;
  }

  /// Keeps the largest groups apart, and joins the rest, whose lines may all differ.
  std::vector<FailureGroup> finish() {
    constexpr std::size_t most_kept_apart = 6;
    std::ranges::stable_sort(groups_, std::greater{},
                             [](const FailureGroup& group) { return group.tasks.size(); });
    if (groups_.size() <= most_kept_apart) return std::move(groups_);
    auto rest = groups_.begin();
    while (rest != groups_.begin() + most_kept_apart - 1 && rest->tasks.size() > 1) ++rest;
    for (auto other = rest + 1; other != groups_.end(); ++other)
      std::ranges::copy(other->tasks, std::back_inserter(rest->tasks));
    std::ranges::sort(rest->tasks, {}, [](const JobRef& id) {
      return std::pair{id.job, id.index};
    });
    rest->likeness = FailureGroup::Likeness::mixed;
    groups_.erase(rest + 1, groups_.end());
    return std::move(groups_);
  }

 private:
  std::map<std::string, std::size_t> places_;
  std::vector<FailureGroup> groups_;
};

}  // namespace

Failures group_failures(Client& client, const ListTasks& among) {
  auto tasks = list_unsuccessful(client, among, Failures::most_examined + 1);
  Failures failures{.has_more = tasks.size() > Failures::most_examined};
  if (failures.has_more) tasks.pop_back();
  std::map<std::string, GroupsOfOneEnding> by_ending;
  for (auto first = tasks.begin(); first != tasks.end();) {
    const auto past = std::find_if(
        first, tasks.end(), [&](const TaskRow& task) { return task.id.job != first->id.job; });
    for (auto& complaint : read_complaints(client, {first, past})) {
      by_ending[ending_key(*first)].add(*first, std::move(complaint));
      ++first;
    }
  }
  for (auto& [key, groups] : by_ending)
    std::ranges::move(groups.finish(), std::back_inserter(failures.groups));
  std::ranges::stable_sort(failures.groups, {}, [](const FailureGroup& group) {
    return std::pair{group.example.state == State::cancelled, -std::ssize(group.tasks)};
  });
  return failures;
}

}  // namespace rota::client
