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
    return {client.ask(GetStatus{.with_gone_workers = true}), client.ask(ListWorkers{}),
            client.ask(GetAccounts{span})};
  }
};

/// Describes the tasks that wait for one reason.
struct Waiting {
  std::int64_t tasks = 0;
  Duration oldest{};  ///< The first of them was submitted this long ago.
};

/// The snapshots of an instance and of the descendants whose schedulers run.
struct TreeSnapshot {
  std::vector<Snapshot> instances;
  /// This says, by the path of each instance and then by reason, what waits there.
  std::map<std::string, std::map<std::string, Waiting>> waiting;
  std::map<std::string, Groups> groups;  ///< The key is the path of an instance.
  std::vector<std::string> unstarted;  ///< The jobs of the children with these paths wait to start.
  std::vector<std::string> silent;     ///< These are the paths of the children that did not answer.

  static TreeSnapshot take(client::Client& client, const client::Destination& destination,
                           Duration span = endless);
};

}  // namespace rota::actors
