#include "python/binding/connection.hpp"

#include "cli/output/terminal.hpp"

namespace rota::binding {

void Connection::locate(const cli::Invocation& call, bool may_start) {
  if (may_start && cli::wants_private_instance(call))
    private_instance_ = std::make_shared<cli::PrivateInstance>();
  destination_ = private_instance_ ? private_instance_->destination() : call.destination();
}

void Connection::follow(const Connection& other) {
  private_instance_ = other.private_instance_;
  destination_ = other.destination_;
  identity_ = other.identity_;
}

void Connection::settle() {
  identity_ = std::make_shared<client::Identity>(destination_);
  // A child that does not exist, and a key that is refused, show only in an answer.
  client::Client first{destination_, client::Client::Waits::a_while, identity_};
  first.ask(GetStatus{});
}

client::Client& Connection::client() {
  if (client_) return *client_;
  using Waits = client::Client::Waits;
  client_ = std::make_unique<client::Client>(
      destination_, identity_ && !is_private() ? Waits::for_ever : Waits::a_while, identity_);
  if (is_private()) {
    client_->set_patience(Duration{});  // A private instance never comes back.
  } else {
    client_->on_absence(
        [place = destination_.text()] { cli::complain("waiting for the instance at " + place); });
  }
  return *client_;
}

client::ResultWatch& Connection::watch() { return watch_ ? *watch_ : watch_.emplace(client()); }

}  // namespace rota::binding
