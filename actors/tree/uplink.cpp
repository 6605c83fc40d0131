#include "actors/tree/uplink.hpp"

#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/wire.hpp"

namespace rota::actors {

Uplink::Uplink(transport::Router& router, const ChildId& child, const Path& parent_folder)
    : router_(router),
      child_(child),
      self_{Role::child, os::random_id()},
      link_(router, self_, parent_folder, [this](Envelope& envelope) { receive(envelope); }) {
  router.add_detour([this](const Envelope& envelope) { return send_up(envelope); });
}

void Uplink::send_to_parent(Message message) {
  link_.send({.from = self_, .to = {Role::child_router}, .message = std::move(message)});
}

bool Uplink::send_up(const Envelope& envelope) {
  if (envelope.to.role != Role::client) return false;
  if (const std::lock_guard lock{mutex_}; !clients_.contains(envelope.to)) return false;
  const os::Busy busy{Work::codec};
  send_to_parent(Relay{.client = envelope.to, .frame = transport::to_frame(envelope)});
  return true;
}

void Uplink::forget(const Address& client) {
  if (const std::lock_guard lock{mutex_}; clients_.erase(client) == 0) return;
  for (const auto role : {Role::queue, Role::resource, Role::child_router})
    router_.post(role, Disconnected{client});
}

void Uplink::receive(Envelope& envelope) {
  if (is_one_of<Connected>(envelope.message)) send_to_parent(ChildHello{child_});
  if (is_one_of<Disconnected>(envelope.message)) {
    // Only this thread changes the set, so it may read it without the lock. The clients will ask
    // again once the parent is back.
    for (const auto& client : std::set{clients_}) forget(client);
  }
  auto* relay = std::get_if<Relay>(&envelope.message);
  if (relay == nullptr || relay->client.role != Role::client) return;
  const auto client = relay->client;
  if (relay->frame.empty()) {
    forget(client);
    return;
  }
  std::unique_lock lock{mutex_};
  clients_.insert(client);
  lock.unlock();
  router_.post({client, {Role::child_router}, envelope.request, std::move(*relay)});
}

}  // namespace rota::actors
