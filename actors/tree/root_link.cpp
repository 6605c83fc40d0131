#include "actors/tree/root_link.hpp"

#include "core/messages/screening.hpp"

namespace rota::actors {

RootLink::RootLink(transport::Router& router, InstanceId self, const Path& root_folder)
    : router_(router),
      self_(self),
      link_(router, Address::of(Role::resource, self), root_folder,
            [this](Envelope& envelope) { receive(envelope); }) {
  router.add_detour([this](Envelope& envelope) { return send_out(envelope); });
}

bool RootLink::send_out(Envelope& envelope) {
  const auto& to = envelope.to;
  if (to.role != Role::worker && (!is_of_the_scheduler(to.role) || to.id == 0)) return false;
  envelope.from.id = raw(self_);
  link_.send(envelope);
  return true;
}

void RootLink::receive(Envelope& envelope) {
  if (is_one_of<Connected, Disconnected, Crowded>(envelope.message)) return;
  if (const auto fault = fault_in(envelope); !fault.empty()) {
    router_.post(Role::queue, Dropped{std::string{fault}});
    return;
  }
  // Each instance knows its own actors by the id 0.
  if (is_of_the_scheduler(envelope.from.role) && envelope.from.id == 0)
    envelope.from.id = raw(root_instance);
  envelope.to.id = 0;
  router_.post(std::move(envelope));
}

}  // namespace rota::actors
