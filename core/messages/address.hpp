#pragma once

#include "core/model/child.hpp"
#include "core/model/ids.hpp"

namespace rota::inline messages {

/// Names the kinds of sender and addressee. `journal` does the I/O of the queue and `launcher` that
/// of a worker, each in the same process.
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

/// Says whether workers, children and clients can send to an actor with this role.
constexpr bool is_of_the_scheduler(Role role) { return role <= Role::file_server; }
constexpr bool is_an_outsider(Role role) { return role >= Role::worker && role <= Role::client; }

struct Address {
  Role role = Role::queue;
  /// This tells workers apart, and clients too. For an actor of a scheduler it is 0, or the number
  /// of the actor's instance if the sender is not of that instance.
  std::uint64_t id = 0;

  static Address of(WorkerId worker) { return {Role::worker, raw(worker)}; }
  static Address of(Role role, InstanceId instance) { return {role, raw(instance)}; }

  auto operator<=>(const Address&) const = default;
  ROTA_FIELDS(role, id)
};

/// Identifies a client's request, so that its reply can be addressed.
struct Caller {
  Address client;
  std::uint64_t request = 0;

  ROTA_FIELDS(client, request)
};

}  // namespace rota::inline messages
