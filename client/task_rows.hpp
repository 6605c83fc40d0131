// Facts that follow from a task's row in a listing.
#pragma once

#include "core/messages/requests.hpp"
#include "core/model/placeholders.hpp"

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

Position position_of(const TaskRow& task);

/// Returns what the placeholders stand for in the task. A portion's are those of the job that it is
/// part of. The result points into the row.
TaskValues values_of(const TaskRow& task);

struct RunSpan {
  WallTime start{};
  WallTime end{};  ///< This is the present, if the task still runs.

  Duration length() const { return end - start; }
};

/// Returns when the current attempt ran or, for a whole array, when any of its tasks did.
std::optional<RunSpan> run_span_of(const TaskRow& task, WallTime now);

}  // namespace rota::client
