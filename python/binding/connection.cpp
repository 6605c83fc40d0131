#include "python/binding/connection.hpp"

#include "cli/commands/commands.hpp"

namespace rota::binding {

void Connection::locate(const cli::Invocation& call, bool may_start) {
  if (may_start && cli::wants_private_instance(call))
    private_instance_ = std::make_shared<cli::PrivateInstance>();
  destination_ = private_instance_ ? private_instance_->destination() : call.destination();
}

void Connection::follow(const Connection& other) {
  private_instance_ = other.private_instance_;
  destination_ = other.destination_;
}

client::Client& Connection::client() {
  if (!client_) {
    client_ = cli::connect(destination_);
    // A private instance never comes back.
    if (is_private()) client_->set_patience(Duration{});
  }
  return *client_;
}

client::ResultWatch& Connection::watch() { return watch_ ? *watch_ : watch_.emplace(client()); }

}  // namespace rota::binding
