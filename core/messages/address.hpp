#pragma once

#include "core/model/ids.hpp"

namespace rota::inline messages {

/// `journal` and `launcher` are the I/O halves of the queue and of a worker, in their processes.
enum class Role : std::uint8_t {
  queue,
  policy,
  resource,
  metrics,
  child_router,
  file_server,
  worker,
  child,
  client,
  journal,
  launcher,
  process
};

/// Whether workers, children and clients can send to it.
constexpr bool is_of_the_scheduler(Role role) { return role <= Role::file_server; }
constexpr bool is_an_outsider(Role role) { return role >= Role::worker && role <= Role::client; }

struct Address {
  Role role = Role::queue;
  std::uint64_t id = 0;  ///< Which worker or client.

  static Address of(WorkerId worker) { return {Role::worker, raw(worker)}; }

  auto operator<=>(const Address&) const = default;
  ROTA_FIELDS(role, id)
};

/// A client's request, for addressing its reply.
struct Caller {
  Address client;
  std::uint64_t request = 0;

  ROTA_FIELDS(client, request)
};

}  // namespace rota::inline messages
