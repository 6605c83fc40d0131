#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "os/wakeup.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// Serves one of a child's connections to another instance, on a thread of its own.
/// Invariant: frames that are sent before the first connection is made wait for it.
class LinkThread {
 public:
  /// The thread calls `receive` with all that the link gives.
  LinkThread(transport::Router& router, Address self, Path folder,
             transport::Link::Receiver receive)
      : router_(router), self_(self), folder_(std::move(folder)), receive_(std::move(receive)) {}
  LinkThread(const LinkThread&) = delete;
  LinkThread& operator=(const LinkThread&) = delete;
  ~LinkThread() { finish(); }

  /// From `start` until `finish`, the router's mailboxes must exist.
  void start();
  void finish();
  /// Any thread may send.
  void send(const Envelope& envelope);

 private:
  void serve();

  transport::Router& router_;
  Address self_;
  Path folder_;  ///< The other instance runs in this folder.
  transport::Link::Receiver receive_;
  os::Wakeup wakeup_;
  std::thread thread_;
  std::mutex mutex_;  ///< This guards the members below.
  std::vector<std::pair<Address, std::string>> outgoing_;
  bool finishing_ = false;
};

}  // namespace rota::actors
