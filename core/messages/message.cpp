#include "core/messages/message.hpp"

namespace rota {

void Outbox::send(Address to, Message message) {
  envelopes_.push_back({self_, to, 0, std::move(message)});
}

void Outbox::send(Role to, Message message) { send(Address{to}, std::move(message)); }

void Outbox::reply(const Caller& caller, Message message) {
  envelopes_.push_back({self_, caller.client, caller.request, std::move(message)});
}

void Outbox::pass_on(const Caller& caller, Role to, Message message) {
  envelopes_.push_back({caller.client, {to}, caller.request, std::move(message)});
}

void Outbox::notice(std::string text) { send(Role::process, Notice{std::move(text)}); }

}  // namespace rota
