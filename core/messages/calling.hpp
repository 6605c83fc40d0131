// These requests concern the calls of Python functions: their results, and their stored values.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::inline messages {

/// Names those tasks in each of the jobs from `first` to `last`.
struct CallRange {
  JobId first{};
  JobId last{};
  TaskSet tasks;
  ROTA_FIELDS(first, last, tasks)
};

/// Asks for the results of those calls that have ended. If none has, the answer waits for the
/// first, but for no more than a few seconds. A client's next such request replaces this one.
struct AwaitResults {
  std::vector<CallRange> calls;  ///< These are in the order of their jobs, and share no job.

  bool is_sound() const {
    JobId previous{};
    return std::ranges::all_of(calls, [&](const CallRange& range) {
      return std::exchange(previous, range.last) < range.first && range.first <= range.last &&
             raw(range.last) < unlimited && !range.tasks.empty();
    });
  }
  ROTA_FIELDS(calls)
};

/// A worker asks this for the results that a call takes as arguments. The answer is for the first
/// few of them, in their order.
struct FetchResults {
  std::vector<TaskId> calls;
  ROTA_FIELDS(calls)
};

struct CallResult {
  TaskId task;
  bool has_completed = false;
  Shared<Payload> value;  ///< It is null unless the call has returned or raised.
  /// This describes a task that has no value. It is null too if the task's job is not there.
  Shared<TaskRow> row;
  ROTA_FIELDS(task, has_completed, value, row)
};

struct CallResults {
  std::vector<CallResult> results;
  bool has_more = false;  ///< Further calls have ended, for which the answer has no room.
  ROTA_FIELDS(results, has_more)
};

/// A client reads or writes no more than this of a stored value at once.
inline constexpr std::int64_t most_value_bytes_at_once = std::int64_t{4} << 20U;

/// Keeps stored arguments from `rota purge` for a day, until a job refers to them, or ends that.
struct PinValues {
  std::vector<StoredValue> values;
  bool is_pinned = true;
  ROTA_FIELDS(values, is_pinned)
};

struct ValuesPinned {
  std::vector<std::uint32_t> missing;  ///< These are places in the request.
  ROTA_FIELDS(missing)
};

/// Writes a piece of an argument. With its last piece, the value is durable and pinned.
struct WriteValue {
  StoredValue value;
  std::uint64_t transfer = 0;  ///< This random number is the same for all the pieces.
  std::int64_t offset = 0;
  std::string bytes;
  ROTA_FIELDS(value, transfer, offset, bytes)
};

/// Asks for as much of the value, from that offset on, as may be read at once.
struct ReadValue {
  StoredValue value;
  std::int64_t offset = 0;
  ROTA_FIELDS(value, offset)
};

}  // namespace rota::inline messages
