#pragma once

#include <memory>

#include "cli/commands/private_instance.hpp"
#include "client/result_watch.hpp"

namespace rota::binding {

/// Holds what one of Python's `Connection` objects keeps between its questions. One thread at a
/// time may use it.
class Connection {
 public:
  /// Finds the instance that the options name. With `may_start`, it starts a private one wherever
  /// `rota run` would.
  void locate(const cli::Invocation& call, bool may_start);
  /// Leads to the same instance as the other, and keeps a private one running.
  void follow(const Connection& other);

  const client::Destination& destination() const { return destination_; }
  bool is_private() const { return private_instance_ != nullptr; }
  /// Ties this connection, and those that follow it, to the instance that is there now. They then
  /// wait for it however long it is away. Throws if no instance is there.
  void settle();
  /// Says whether the instance that `settle` has found is still the one at its place.
  bool is_current() const { return identity_ && identity_->is_unchanged(); }
  /// Dials when it is first called.
  client::Client& client();
  client::ResultWatch& watch();

 private:
  std::shared_ptr<cli::PrivateInstance> private_instance_;
  client::Destination destination_;
  std::shared_ptr<client::Identity> identity_;  ///< It is null until `settle`.
  std::unique_ptr<client::Client> client_;
  std::optional<client::ResultWatch> watch_;
};

}  // namespace rota::binding
