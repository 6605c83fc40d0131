#include "client/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "client/log_reader.hpp"
#include "client/log_text.hpp"
#include "client/task_rows.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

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

bool may_have_complained(const TaskRow& task) {
  const auto* result = final_result(task);
  const auto& process = task.options->process;
  // The message of a program that could not be started is all that its stderr has.
  return result != nullptr && task.state != State::cancelled &&
         result->outcome != Outcome::launch_failed &&
         (result->printed[raw(Stream::err)] > 0 || !process.output.empty() ||
          !process.error.empty());
}

/// Returns the last lines of stderr of each of these tasks of one job.
std::vector<std::vector<std::string>> read_complaints(Client& client,
                                                      std::span<const TaskRow> tasks) {
  constexpr std::size_t most_lines = 5;
  constexpr ReadOutput::Tail tail{.lines = 2 * most_lines, .most_bytes = 2000};
  std::vector<std::vector<std::string>> complaints(tasks.size());
  TaskSet positions;
  for (const auto& task : tasks) {
    if (may_have_complained(task)) positions.insert(position_of(task));
  }
  if (positions.empty()) return complaints;
  const auto job = tasks.front().id.job;
  try {
    auto texts = read_tails(client, {.first = job, .last = job, .positions = positions},
                            {false, true}, tail);
    for (std::size_t nth = 0; nth < tasks.size(); ++nth) {
      auto& lines = complaints[nth] = plain_lines(texts[tasks[nth].id.index]);
      std::erase_if(lines, [](const std::string& line) { return config::trimmed(line).empty(); });
      if (lines.size() > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
    }
  } catch (const Error& error) {
    std::ranges::fill(complaints, std::vector{"(" + printable(error.what()) + ")"});
  }
  return complaints;
}

/// Describes how the task has ended, without what is particular to it.
std::string ending_key(const TaskRow& task) {
  const auto* result = task.state == State::failed ? final_result(task) : nullptr;
  return fmt::format("{} {} {} {}", raw(task.state), raw(task.reason),
                     result != nullptr ? result->exit_code : 0,
                     task.broken_by ? raw(task.broken_by->task.job) : 0);
}

/// Returns the line without the words that have digits, and without the task's own values.
std::string gist_of(const std::string& line, const TaskRow& task) {
  const auto cells =
      task.row ? task.row->cells.texts(0, task.row->width()) : std::vector<std::string>{};
  std::string gist;
  for (const auto word : config::split(line, ' ')) {
    const bool has_own_value = std::ranges::any_of(cells, [&](const std::string& cell) {
      return cell.size() > 2 ? word.find(cell) != std::string_view::npos : word == cell;
    });
    if (!has_own_value && word.find_first_of("0123456789") == std::string_view::npos) gist += word;
  }
  return gist;
}

/// Collects the tasks that have ended in one way, and tells them apart by their last lines.
class GroupsOfOneEnding {
 public:
  void add(const TaskRow& task, std::vector<std::string> lines) {
    // What a task had printed when it was stopped is not the cause.
    const bool has_spoken = task.reason == Reason::exit_code || task.reason == Reason::signal;
    const auto gist = has_spoken && !lines.empty() ? gist_of(lines.back(), task) : "";
    const auto [place, is_new] = places_.try_emplace(gist, groups_.size());
    if (is_new) groups_.push_back({.example = task, .last_lines = std::move(lines)});
    groups_[place->second].tasks.push_back(task.id);
  }

  /// Keeps the largest groups apart, and joins the rest, whose lines may all differ.
  std::vector<FailureGroup> finish() {
    constexpr std::size_t most_kept_apart = 4;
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
    for (auto& lines : read_complaints(client, {first, past})) {
      by_ending[ending_key(*first)].add(*first, std::move(lines));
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
