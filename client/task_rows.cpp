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
  if (!task.folded) return task.state;
  for (const auto state : {State::running, State::pending, State::held, State::failed,
                           State::timeout, State::cancelled}) {
    if ((*task.folded)[state] > 0) return state;
  }
  return State::completed;
}

}  // namespace rota::client
