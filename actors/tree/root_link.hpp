#pragma once

#include "actors/tree/link_thread.hpp"

namespace rota::actors {

/// A descendant's connection to the root's hub. All that passes between the descendant and its
/// workers goes that way, and so do the messages to the actors of other instances. So a worker has
/// one connection, however many instances use it.
class RootLink {
 public:
  /// The link must outlive every actor that posts to the router.
  RootLink(transport::Router& router, InstanceId self, const Path& root_folder);

  void start() { link_.start(); }
  void finish() { link_.finish(); }

 private:
  /// Takes the envelope if it is for a worker or for another instance.
  bool send_out(Envelope& envelope);
  void receive(Envelope& envelope);

  transport::Router& router_;
  InstanceId self_;
  LinkThread link_;
};

}  // namespace rota::actors
