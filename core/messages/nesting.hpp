// These messages go between an instance and its children. The child router is the actor that keeps
// track of the children's connections.
#pragma once

#include <optional>

#include "core/messages/address.hpp"
#include "core/model/resources.hpp"

namespace rota::inline messages {

/// Says how far a change of a child's size has come.
enum class ResizeState : std::uint8_t { steady, changing, draining };

struct ChildRow {
  JobId job{};
  std::string name;  ///< In a listing, this is the job's id if a later child has taken the name.
  std::string preset;
  Request request;
  std::uint32_t attempt = 0;  ///< This is the attempt that runs, or else the next one.
  bool running = false;
  bool connected = false;
  /// This is set while the child runs. It differs from `request` only during a change of size.
  std::optional<Request> held;
  ResizeState resize_state = ResizeState::steady;

  bool operator==(const ChildRow&) const = default;
  ROTA_FIELDS(job, name, preset, request, attempt, running, connected, held, resize_state)
};

/// The queue sends the child router the unfinished children. A client that sends `ListChildren`
/// gets all of them.
struct Children {
  std::vector<ChildRow> rows;
  ROTA_FIELDS(rows)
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

/// Names one attempt of a child's job. A parent ignores all but the latest attempt.
struct ChildId {
  JobId job{};
  std::uint32_t attempt = 0;

  auto operator<=>(const ChildId&) const = default;
  ROTA_FIELDS(job, attempt)
};

/// Holds what a child's workers on other machines need in order to join it.
struct ChildAccess {
  /// This is the text of the child's access file. It is empty while the parent has none.
  std::string file;
  /// The child runs on its parent's machine, so it has the parent's address.
  bool beside_parent = false;
  bool ended = false;
  ROTA_FIELDS(file, beside_parent, ended)
};

/// A child's scheduler sends this on each new connection.
struct ChildHello {
  ChildId child;
  ChildAccess access;
  ROTA_FIELDS(child, access)
};

struct GetChildAccess {
  ChildId child;
  ROTA_FIELDS(child)
};

/// Holds a piece of a child's records. A piece without a name is the last.
struct RecordsPart {
  std::string name;  ///< This names a file within the child's folder.
  std::uint64_t offset = 0;
  std::string bytes;
  ROTA_FIELDS(name, offset, bytes)
};

/// The supervisor of a child on another machine sends these as the child ends.
struct PutRecords {
  ChildId child;
  RecordsPart part;
  ROTA_FIELDS(child, part)
};

/// Asks for the piece of an earlier attempt's records that follows this place.
struct GetRecords {
  ChildId child;
  std::string name;
  std::uint64_t offset = 0;
  ROTA_FIELDS(child, name, offset)
};

}  // namespace rota::inline messages
