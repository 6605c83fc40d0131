// A parent's queue as a client of its children. It lends tasks with `Submit`, and asks them back,
// cancels and updates them with `Control`, as any client would. What comes of them, the child
// writes to an outbox in its journal, and the parent collects it from there.
#pragma once

#include "core/messages/nesting.hpp"
#include "core/messages/requests.hpp"

namespace rota::inline messages {

/// The address by which a child knows its parent's queue.
inline constexpr Address parent_as_client{Role::client, 0};

/// Tasks of a spread job that have been lent to a child, where they are a job of their own.
struct Portion {
  AttemptId id{};  ///< Also that of its first task's attempt; the others follow.
  ChildId child;
  JobId there{};  ///< Its id in the child, or 0 until that is known.
  TaskSet tasks;
  TaskSet open;  ///< Those that are still the child's.
  ROTA_FIELDS(id, child, there, tasks, open)
};

/// What one batch of the child's records says of a portion. Positions are within the portion.
/// Taking it in twice changes nothing.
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

/// Asks for the news that follows `after`. The parent has made all until then durable.
struct Collect {
  std::uint64_t after = 0;
  bool waits = false;  ///< Until there is any.
  ROTA_FIELDS(after, waits)
};

struct Collected {
  std::vector<PortionNews> news;
  std::uint64_t last = 0;
  bool more = false;
  bool records_lost = false;  ///< So nobody can say what else has happened.
  ROTA_FIELDS(news, last, more, records_lost)
};

// These three are between the queue and the family, and never leave their process.

/// It is dropped if the child is away. The envelope's number comes back with the reply.
struct ToChild {
  using Request = std::variant<Submit, Control, Collect, Stop, SetSlices>;
  ChildId child;
  Request request;
  bool has_ended = false;  ///< So its records answer.
};

struct FromChild {
  ChildId child;
  std::variant<Failure, Submitted, Done, Collected> reply;
};

/// The child has connected, for the first time or again.
struct ChildConnected {
  ChildId child;
};

}  // namespace rota::inline messages
