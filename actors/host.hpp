#pragma once

#include <memory>

#include "core/messages/message.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// Runs machines as CAF actors. An actor only delivers: it gives its machine each envelope and the
/// time, calls `on_idle` when its mailbox has drained, and posts what comes out to the router. An
/// exception in a machine makes the router quit.
///
/// Invariant: a machine is never called by two threads at once.
class ActorHost {
 public:
  using Machines = std::vector<std::pair<Address, std::unique_ptr<Machine>>>;

  /// Starts one thread for each machine, so a machine that waits for the disk holds up no other.
  /// A head may have hundreds of children, so an idle one looks at the clock less often.
  ActorHost(transport::Router& router, Machines machines, bool is_in_child = false);
  ActorHost(const ActorHost&) = delete;
  ActorHost& operator=(const ActorHost&) = delete;
  ~ActorHost();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace rota::actors
