// Facts that follow from a task's row in a listing.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::client {

/// Returns the attempt that runs now or that ended the task. It is null if the task waits, or
/// ended while it waited.
const AttemptRow* current_attempt(const TaskRow& task);
/// Returns the result of the attempt that ended the task, or null.
const RecordedResult* final_result(const TaskRow& task);
/// Returns the current attempt's request, or else the one that the next attempt will have.
const Request& request_of(const TaskRow& task);
/// Returns the task's state or, for a whole array, the state that says most about it.
State state_of(const TaskRow& task);

}  // namespace rota::client
