#pragma once

#include "transport/client.hpp"

namespace rota {

/// All that the metrics, the overhead model and its advice are made from.
struct Snapshot {
  Status status;
  WorkerList workers;
  Accounts accounts;

  /// The accounts go back by `span`.
  static Snapshot take(Client& client, Duration span = endless) {
    return {client.ask<Status>(GetStatus{}), client.ask<WorkerList>(ListWorkers{}, Role::resource),
            client.ask<Accounts>(GetAccounts{span}, Role::metrics)};
  }
};

/// An instance and its running descendants.
struct TreeSnapshot {
  std::vector<Snapshot> instances;
  std::vector<std::string> silent;  ///< The paths of children that did not answer.

  static TreeSnapshot take(Client& client, const Destination& destination, Duration span = endless);
};

}  // namespace rota
