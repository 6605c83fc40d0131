#include "core/messages/message.hpp"

namespace rota::inline messages {

// `used` has the compiler keep each constructor for the other files, even where it inlines it here.
template <class Kind>
[[gnu::used]] Message::Message(Kind kind) noexcept
    : MessageKinds(std::in_place_type<Kind>, std::move(kind)) {}

template <class... Kinds>
[[gnu::used]] void instantiate_constructors(const std::variant<Kinds...>* /*kinds*/) {
  (static_cast<void>(Message{Kinds{}}), ...);
}
template void instantiate_constructors(const MessageKinds*);

Message::Message() noexcept = default;
Message::Message(const Message& other) = default;
Message::Message(Message&& other) noexcept = default;
Message& Message::operator=(const Message& other) = default;
Message& Message::operator=(Message&& other) noexcept = default;
Message::~Message() = default;

void Outbox::send(Address to, Message&& message) {
  envelopes_.emplace_back(self_, to, std::uint64_t{}, std::move(message));
}

void Outbox::reply(const Caller& caller, Message message) {
  envelopes_.push_back({self_, caller.client, caller.request, std::move(message)});
}

void Outbox::pass_on(const Caller& caller, Role to, Message message) {
  envelopes_.push_back({caller.client, {to}, caller.request, std::move(message)});
}

void Outbox::notice(std::string text) { send(Role::process, Notice{std::move(text)}); }

}  // namespace rota::inline messages
