#pragma once

#include <memory>

#include "core/messages/message.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// Runs machines as CAF actors. An actor only delivers: it gives its machine each envelope and the
/// time, calls `on_idle` when its mailbox has drained, and posts what comes out to the router.
/// An exception in a machine makes the router quit.
class ActorHost {
 public:
  using Machines = std::vector<std::pair<Address, std::unique_ptr<Machine>>>;

  /// Each machine gets a thread's worth of room, so one that waits for the disk holds up no other.
  ActorHost(transport::Router& router, Machines cast);
  ActorHost(const ActorHost&) = delete;
  ActorHost& operator=(const ActorHost&) = delete;
  ~ActorHost();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace rota::actors
