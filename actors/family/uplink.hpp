#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "actors/family/records.hpp"
#include "transport/router.hpp"

namespace rota {

/// A child's connection to its parent, in a thread of its own. Clients from above come in through
/// it as if they were the child's own, and what is sent to them leaves through it.
class Uplink {
 public:
  /// It must outlive every actor that posts to the router.
  Uplink(Router& router, const Birth& birth, const Folder& folder);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() { finish(); }

  /// Between these two the router's mailboxes must be there.
  void start();
  void finish();

 private:
  bool take(const Envelope& envelope);
  void receive(Envelope& envelope, Link& link);
  void forget(const Address& client);
  void serve();

  Router& router_;
  Destination parent_;
  Address self_;
  ChildHello hello_;
  Fd wakeup_;
  std::thread thread_;

  std::mutex mutex_;
  std::set<Address> clients_;
  std::vector<std::string> outgoing_;
  bool finishing_ = false;
};

}  // namespace rota
