#pragma once

#include "client/client.hpp"

namespace rota::actors {

/// All that one instance's metrics, its overhead model and the model's advice are made from.
struct Snapshot {
  Status status;
  WorkerList workers;
  Accounts accounts;

  /// Asks the instance. The accounts cover the last `span` of time.
  static Snapshot take(client::Client& client, Duration span = endless) {
    return {client.ask(GetStatus{}), client.ask(ListWorkers{}), client.ask(GetAccounts{span})};
  }
};

/// The snapshots of an instance and its running descendants.
struct TreeSnapshot {
  std::vector<Snapshot> instances;
  std::vector<std::string> silent;  ///< These are the paths of the children that did not answer.

  static TreeSnapshot take(client::Client& client, const client::Destination& destination,
                           Duration span = endless);
};

}  // namespace rota::actors
