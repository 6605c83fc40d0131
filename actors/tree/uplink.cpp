#include "actors/tree/uplink.hpp"

#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/wire.hpp"

namespace rota::actors {

Uplink::Uplink(transport::Router& router, const ChildInfo& info, const os::Folder& folder)
    : router_(router),
      parent_(info.parent()),
      self_{Role::child, os::random_id()},
      hello_{.child = {info.row.job, info.row.attempt},
             .access = {.file = os::try_read_file(folder.access()).value_or(""),
                        .beside_parent = parent_.is_local()}} {
  router.set_detour([this](const Envelope& envelope) { return send_up(envelope); });
}

void Uplink::start() {
  thread_ = std::thread{[this] {
    try {
      serve();
    } catch (const std::exception& error) {
      router_.post(Role::process, Quit{1, std::string{"cannot reach the parent: "} + error.what()});
    }
  }};
}

void Uplink::finish() {
  if (const std::lock_guard lock{mutex_}; std::exchange(finishing_, true)) return;
  wakeup_.signal();
  if (thread_.joinable()) thread_.join();
}

std::string Uplink::frame_for_parent(Message message) const {
  return transport::to_frame(
      {.from = self_, .to = {Role::child_router}, .message = std::move(message)});
}

bool Uplink::send_up(const Envelope& envelope) {
  const std::lock_guard lock{mutex_};
  if (!clients_.contains(envelope.to)) return false;
  const os::Busy busy{Work::codec};
  outgoing_.push_back(
      frame_for_parent(Relay{.client = envelope.to, .frame = transport::to_frame(envelope)}));
  wakeup_.signal();
  return true;
}

void Uplink::forget(const Address& client) {
  if (const std::lock_guard lock{mutex_}; clients_.erase(client) == 0) return;
  for (const auto role : {Role::queue, Role::resource, Role::child_router})
    router_.post(role, Disconnected{client});
}

void Uplink::receive(Envelope& envelope, transport::Link& link) {
  if (is_one_of<Connected>(envelope.message))
    link.send({Role::child_router}, frame_for_parent(hello_));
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

void Uplink::serve() {
  const auto link = transport::dial(self_, client::locator(parent_));
  const os::Busy busy{Work::transport, SerialUnit::other};
  for (bool is_last = false; !is_last;) {
    std::array<pollfd, 1> watched{{{wakeup_.descriptor(), POLLIN}}};
    link->wait(watched, endless, [&](Envelope& envelope) { receive(envelope, *link); });
    wakeup_.clear();
    std::unique_lock lock{mutex_};
    auto outgoing = std::exchange(outgoing_, {});
    is_last = finishing_;
    lock.unlock();
    for (auto& frame : outgoing) link->send({Role::child_router}, std::move(frame));
  }
}

}  // namespace rota::actors
