#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "actors/tree/records.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// A child's connection to its parent, in a thread of its own. Clients from above come in through
/// it as if they were the child's own, and what is sent to them leaves through it.
class Uplink {
 public:
  /// It must outlive every actor that posts to the router.
  Uplink(transport::Router& router, const ChildInfo& birth, const os::Folder& folder);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() { finish(); }

  /// Between these two the router's mailboxes must be there.
  void start();
  void finish();

 private:
  bool take(const Envelope& envelope);
  void receive(Envelope& envelope, transport::Link& link);
  void forget(const Address& client);
  void serve();

  transport::Router& router_;
  client::Destination parent_;
  Address self_;
  ChildHello hello_;
  os::Fd wakeup_;
  std::thread thread_;

  std::mutex mutex_;
  std::set<Address> clients_;
  std::vector<std::string> outgoing_;
  bool finishing_ = false;
};

}  // namespace rota::actors
