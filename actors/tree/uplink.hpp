#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "actors/tree/records.hpp"
#include "os/wakeup.hpp"
#include "transport/router.hpp"

namespace rota::actors {

/// A child's connection to its parent, served by a thread of its own. The parent's clients come in
/// through it as if they were the child's own, and what is sent to them leaves through it.
class Uplink {
 public:
  /// The uplink must outlive every actor that posts to the router.
  Uplink(transport::Router& router, const ChildInfo& info, const os::Folder& folder);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink() { finish(); }

  /// From `start` until `finish`, the router's mailboxes must exist.
  void start();
  void finish();

 private:
  std::string frame_for_parent(Message message) const;
  /// Takes the envelope if it is for one of the parent's clients. Any thread may call it.
  bool send_up(const Envelope& envelope);
  void receive(Envelope& envelope, transport::Link& link);
  /// Tells the child's actors that a client has gone.
  void forget(const Address& client);
  void serve();

  transport::Router& router_;
  client::Destination parent_;
  Address self_;
  ChildHello hello_;
  os::Wakeup wakeup_;
  std::thread thread_;

  std::mutex mutex_;  ///< This guards the members below.
  std::set<Address> clients_;
  std::vector<std::string> outgoing_;
  bool finishing_ = false;
};

}  // namespace rota::actors
