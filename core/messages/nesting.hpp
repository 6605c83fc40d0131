// These messages go between an instance and its children. The child router is the actor that keeps
// track of the children's connections.
#pragma once

#include <optional>

#include "core/messages/address.hpp"
#include "core/model/job.hpp"
#include "core/model/resources.hpp"

namespace rota::inline messages {

/// Says how far a change of a child's size has come.
enum class ResizeState : std::uint8_t { steady, changing, draining };

struct ChildRow {
  JobId job{};
  std::string name;  ///< In a listing, this is the job's id if a later child has taken the name.
  std::string preset;
  Request request;
  std::uint32_t run = 0;  ///< For a child with a command, this is the attempt that runs or is next.
  bool running = false;   ///< The child's job runs.
  bool connected = false;
  /// This is set while a fixed child runs. It differs from `request` only during a change of size.
  std::optional<Request> held;
  ResizeState resize_state = ResizeState::steady;
  Shared<Nesting> nesting;
  /// This is 0 unless the queue needs the child's scheduler. Another number calls for a new one.
  std::uint64_t life = 0;
  /// The child takes no more requests. Its scheduler stays until it has stopped and has reported on
  /// spread tasks. If the job has left the queue's memory, only `id` and `life` are known.
  bool has_ended = false;
  bool has_exited = false;  ///< The scheduler of this life has ended for good.
  /// This is set while an elastic child may have leases, and says when they must end.
  std::optional<TimePoint> borrows_until;
  std::int32_t priority = 0;

  ChildId id() const { return {job, run}; }
  ChildSize size() const { return {request, nesting ? nesting->elasticity : std::nullopt}; }

  bool operator==(const ChildRow&) const = default;
  ROTA_FIELDS(job, name, preset, request, run, running, connected, held, resize_state, nesting,
              life, has_ended, has_exited, borrows_until, priority)
};

/// The queue sends the unfinished children to the child router and the resource actor. A client
/// that sends `ListChildren` gets all of them.
struct Children {
  std::vector<ChildRow> rows;
  bool has_recovered = false;  ///< The queue knows by now which of the children's jobs run.

  bool operator==(const Children&) const = default;
  ROTA_FIELDS(rows, has_recovered)
};

struct ListChildren {
  ROTA_FIELDS()
};

/// Wraps a client's envelope on its way down the tree, or an envelope for that client on its way
/// up.
struct Relay {
  std::string path;  ///< This is what is left of the way down.
  Address client;
  std::string frame;  ///< An empty frame says that the client has gone.
  ROTA_FIELDS(path, client, frame)
};

/// Tells a client that its request waits for a child that has yet to start, or is away.
struct ChildAway {
  ROTA_FIELDS()
};

/// A child's scheduler sends this on each new connection.
struct ChildHello {
  ChildId child;

  ROTA_FIELDS(child)
};

/// The process tells the child router that a child's scheduler may have exited.
struct CheckSchedulers {};

/// The child router tells the queue that a child's scheduler has ended for good, unasked.
struct ChildExited {
  ChildId child;
  std::uint64_t life = 0;
  std::string problem;  ///< This is empty if `rota stop` has ended the scheduler.
};

}  // namespace rota::inline messages
