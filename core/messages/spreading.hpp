// A parent's queue is a client of its children. It spreads tasks to them with `Submit`, and it
// takes back, cancels and updates those tasks with `Control`, as any client would. A child writes
// what becomes of the tasks to an outbox in its journal, and the parent collects that from there.
#pragma once

#include "core/messages/nesting.hpp"
#include "core/messages/requests.hpp"

namespace rota::inline messages {

/// A child knows its parent's queue by this address.
inline constexpr Address parent_as_client{Role::client, 0};

/// Describes tasks of a spread job that have been sent to a child, where they are a job of their
/// own.
struct Portion {
  /// The attempt of the first task has the same id, and the other attempts follow it.
  AttemptId id{};
  ChildId child;
  JobId there{};  ///< This is the portion's id in the child, or 0 until that is known.
  TaskSet tasks;
  TaskSet open;  ///< These tasks are still the child's.
  ROTA_FIELDS(id, child, there, tasks, open)
};

/// Holds what one batch of the child's records says of a portion. Its positions count within the
/// portion. Applying it twice changes nothing.
struct PortionNews {
  struct Ends {
    TaskSet::Range tasks;
    State state = State::completed;
    Reason reason = Reason::none;
    ROTA_FIELDS(tasks, state, reason)
  };
  AttemptId portion{};
  JobId job{};
  std::vector<std::pair<Position, AttemptRow>> attempts;
  std::vector<Chunk> output;
  std::vector<Ends> ends;
  ROTA_FIELDS(portion, job, attempts, output, ends)
};

/// Asks for the news that follows `after`. The parent has made all earlier news durable.
struct Collect {
  std::uint64_t after = 0;
  bool waits = false;  ///< The answer waits until there is news.
  ROTA_FIELDS(after, waits)
};

struct Collected {
  std::vector<PortionNews> news;
  std::uint64_t last = 0;
  bool more = false;

  ROTA_FIELDS(news, last, more)
};

// The next three go between the queue and the child router, and never leave their process.

/// Carries a request to a child, and is dropped if the child is away. The envelope's number comes
/// back with the reply.
struct ToChild {
  using Request = std::variant<Submit, Control, Collect, Stop, SetSlices>;
  ChildId child;
  Request request;
};

struct FromChild {
  ChildId child;
  std::variant<Failure, Submitted, Done, Collected> reply;
};

/// Says that the child has connected, for the first time or again.
struct ChildConnected {
  ChildId child;
};

}  // namespace rota::inline messages
