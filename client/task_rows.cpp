#include "client/task_rows.hpp"

namespace rota::client {

const AttemptRow* current_attempt(const TaskRow& task) {
  if (task.attempts.empty() || task.state < State::running) return nullptr;
  const auto& last = task.attempts.back();
  // An attempt that ended earlier than the task belongs to the time before a retry or a requeue.
  return !last.result || last.result->end == task.end ? &last : nullptr;
}

const RecordedResult* final_result(const TaskRow& task) {
  const auto* attempt = current_attempt(task);
  return attempt != nullptr && attempt->result ? &*attempt->result : nullptr;
}

const Request& request_of(const TaskRow& task) {
  const auto* attempt = current_attempt(task);
  return attempt != nullptr ? attempt->request : task.options->request;
}

State state_of(const TaskRow& task) {
  return task.folded ? overall_state(*task.folded) : task.state;
}

Position position_of(const TaskRow& task) {
  return task.id.index ? task.options->indices.position_of(*task.id.index).value_or(0) : 0;
}

TaskValues values_of(const TaskRow& task) {
  const auto& origin = task.options->origin;
  return {.id = {origin ? origin->job : task.id.job, task.id.index}, .row = task.row.get()};
}

std::optional<RunSpan> run_span_of(const TaskRow& task, WallTime now) {
  if (!task.folded) {
    const auto* attempt = current_attempt(task);
    if (attempt == nullptr) return std::nullopt;
    return RunSpan{attempt->start, attempt->result ? attempt->result->end : now};
  }
  const auto& times = task.times;
  if (times.first_start == WallTime{}) return std::nullopt;
  return RunSpan{times.first_start, (*task.folded)[State::running] > 0
                                        ? now
                                        : std::max(times.first_start, times.last_end)};
}

}  // namespace rota::client
