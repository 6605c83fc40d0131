#pragma once

#include "client/client.hpp"

namespace rota::actors {

/// All that the metrics, the overhead model and its advice are made from.
struct Snapshot {
  Status status;
  WorkerList workers;
  Accounts accounts;

  /// The accounts go back by `span`.
  static Snapshot take(client::Client& client, Duration span = endless) {
    return {client.ask(GetStatus{}), client.ask(ListWorkers{}), client.ask(GetAccounts{span})};
  }
};

/// An instance and its running descendants.
struct TreeSnapshot {
  std::vector<Snapshot> instances;
  std::vector<std::string> silent;  ///< The paths of children that did not answer.

  static TreeSnapshot take(client::Client& client, const client::Destination& destination,
                           Duration span = endless);
};

}  // namespace rota::actors
