#include "top/actions.hpp"

#include <fmt/format.h>

#include "cli/output/describe.hpp"
#include "client/task_rows.hpp"
#include "core/model/text.hpp"

namespace rota::top {
namespace {

std::string subject_of(const TaskRow& task, std::int64_t tasks, std::string_view kind) {
  if (task.options->child)
    return fmt::format("the child {} and all that runs in it",
                       cli::shortened(task.options->child->name, 24));
  const auto name = fmt::format("{} {} ({})", task.id.index ? "task" : "job", task.id.text(),
                                cli::shortened(task.name, 20));
  return task.folded ? fmt::format("{} of {}", counted(tasks, kind), name) : name;
}

}  // namespace

std::optional<Action> action_for(int key, const TaskRow& task) {
  const auto tasks = task.folded.value_or(JobCounts{});
  const auto action = [&](Verb verb, std::string question = {}) {
    return Action{.request = {.verb = verb, .jobs = {task.id}}, .question = std::move(question)};
  };
  switch (key) {
    case 'c':
      return action(Verb::cancel,
                    "Cancel " + subject_of(task, tasks.unfinished(), "unfinished task") + "?");
    case 'e':
      return action(
          Verb::requeue,
          "Stop and requeue " + subject_of(task, tasks[State::running], "running task") + "?");
    case 'r': return action(Verb::retry);
    case 'h': {
      const bool is_held = task.folded ? tasks[State::held] > 0 && tasks[State::pending] == 0
                                       : task.state == State::held;
      return action(is_held ? Verb::release : Verb::hold);
    }
    case 'u': return action(Verb::release);
    default: return std::nullopt;
  }
}

}  // namespace rota::top
