// Changes the size of a child.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Says whether the child holds just what it is to have, and knows that. A child that does not run
/// holds nothing, and counts as settled.
bool is_settled(const ChildRow& child);

/// Asks a parent to give one of its children a new size, and follows the change.
class Resizing {
 public:
  /// Sends the request. `path` names the child in errors.
  Resizing(Client& parent, JobId child, std::string path, const Request& size, const Warn& warn);

  /// Returns the child once it is settled or is draining, or after a moment if it does not answer.
  ChildRow await_answer();
  /// Returns the child once it is settled, however long that takes. Both throw if the child ends.
  ChildRow await_settled();

 private:
  ChildRow read_child();

  Client& parent_;
  JobId child_;
  std::string path_;
};

/// Returns the running children of an instance that do not fit into that size. The instance cannot
/// drain to the size while they run, and they may never end by themselves.
std::vector<ChildRow> children_in_the_way(Client& instance, const Request& size);

}  // namespace rota::client
