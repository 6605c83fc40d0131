#pragma once

#include <functional>
#include <string_view>

#include "os/fd.hpp"

namespace rota::keeper {

/// Queues the successors of one worker in memory that the worker shares with its keepers. A keeper
/// whose task has ended takes the next successor from here and starts it, without waking anybody.
/// Invariant: each item is taken at most once, even if a keeper is killed while it takes one.
class SuccessorQueue {
 public:
  /// A keeper inherits the shared memory as this descriptor.
  static constexpr int inherited_descriptor = 4;

  static SuccessorQueue create();
  explicit SuccessorQueue(os::Fd memory);
  SuccessorQueue(const SuccessorQueue&) = delete;
  SuccessorQueue& operator=(const SuccessorQueue&) = delete;
  ~SuccessorQueue();

  int descriptor() const { return memory_.get(); }
  /// Appends an item. One that does not fit is dropped, and so are all later ones until `clear`.
  void put(std::string_view item);
  void clear();
  /// Offers the first item to `accept`, and removes it if that returns true. Once `clear` has
  /// returned, no `accept` is under way.
  bool take(const std::function<bool(std::string_view)>& accept);

 private:
  struct Layout;
  class Lock;

  SuccessorQueue(os::Fd memory, bool is_new);

  os::Fd memory_;
  Layout* shared_;
};

}  // namespace rota::keeper
