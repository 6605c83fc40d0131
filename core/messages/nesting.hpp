// Messages between an instance and its children. The *family* is the actor that keeps track of
// them.
#pragma once

#include <optional>

#include "core/messages/address.hpp"
#include "core/model/resources.hpp"

namespace rota::inline messages {

/// How far a change of size has come.
enum class Sizing : std::uint8_t { steady, changing, draining };

struct ChildRow {
  JobId job{};
  std::string name;  ///< In a listing, the job's id if a later child has taken the name.
  std::string preset;
  Request request;
  std::uint32_t attempt = 0;  ///< The one that runs, or else the next.
  bool running = false;
  bool connected = false;
  std::optional<Request> held;  ///< While it runs. It differs from `request` only for a time.
  Sizing sizing = Sizing::steady;

  bool operator==(const ChildRow&) const = default;
  ROTA_FIELDS(job, name, preset, request, attempt, running, connected, held, sizing)
};

/// From the queue to the family, the unfinished ones; to a client that sends `ListChildren`, all.
struct Children {
  std::vector<ChildRow> rows;
  ROTA_FIELDS(rows)
};

struct ListChildren {
  ROTA_FIELDS()
};

/// A client's envelope on its way down the tree, or one for that client on its way up.
struct Relay {
  std::string path;  ///< What is left of the way down.
  Address client;
  std::string frame;  ///< Empty: the client has gone.
  ROTA_FIELDS(path, client, frame)
};

/// To a client whose request waits for a child that has yet to start, or is away.
struct ChildAway {
  ROTA_FIELDS()
};

/// One attempt of a child's job. A parent ignores all but the latest.
struct ChildId {
  JobId job{};
  std::uint32_t attempt = 0;

  auto operator<=>(const ChildId&) const = default;
  ROTA_FIELDS(job, attempt)
};

/// What a child's workers on other machines need in order to join it.
struct ChildAccess {
  std::string file;            ///< Its access file; empty while the parent has none.
  bool beside_parent = false;  ///< So it is at whatever address the parent is.
  bool ended = false;
  ROTA_FIELDS(file, beside_parent, ended)
};

/// From a child's scheduler, on each new connection.
struct ChildHello {
  ChildId child;
  ChildAccess access;
  ROTA_FIELDS(child, access)
};

struct GetChildAccess {
  ChildId child;
  ROTA_FIELDS(child)
};

/// A piece of a child's records, and the answer to `GetRecords`. One without a name is the last.
struct RecordsPart {
  std::string name;  ///< Of a file, within the child's folder.
  std::uint64_t offset = 0;
  std::string bytes;
  ROTA_FIELDS(name, offset, bytes)
};

/// From the supervisor of a child on another machine, as it ends. Answered with `Done`.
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
