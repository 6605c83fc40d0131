#pragma once

#include <mutex>
#include <set>

#include "actors/tree/link_thread.hpp"

namespace rota::actors {

/// A child's connection to its parent's child router. The parent's clients come in through it as if
/// they were the child's own, and what is sent to them leaves through it.
class Uplink {
 public:
  /// The uplink must outlive every actor that posts to the router.
  Uplink(transport::Router& router, const ChildId& child, const Path& parent_folder);

  void start() { link_.start(); }
  void finish() { link_.finish(); }

 private:
  void send_to_parent(Message message);
  /// Takes the envelope if it is for one of the parent's clients. Any thread may call it.
  bool send_up(const Envelope& envelope);
  void receive(Envelope& envelope);
  /// Tells the child's actors that a client has gone.
  void forget(const Address& client);

  transport::Router& router_;
  ChildId child_;
  Address self_;
  std::mutex mutex_;  ///< This guards `clients_`.
  std::set<Address> clients_;
  LinkThread link_;
};

}  // namespace rota::actors
