#pragma once

#include <functional>
#include <string_view>

#include "os/fd.hpp"

namespace rota::keeper {

/// Queues the successors of one worker, or of one slice, in memory that the worker shares with its
/// keepers. A keeper whose task has ended takes the next successor from here and starts it, without
/// waking anybody.
/// Invariant: each item is taken at most once, even if a keeper is killed while it
/// takes one.
class SuccessorQueue {
 public:
  /// A keeper inherits the shared memory as this descriptor.
  static constexpr int inherited_descriptor = 4;

  enum class Use : std::uint8_t { create, open };

  /// Returns the memory that has room for all the queues of one machine.
  static os::Fd make_memory();
  /// Maps the queue with that number. The worker must create a queue before a keeper opens it.
  SuccessorQueue(const os::Fd& memory, std::uint32_t number, Use use);
  SuccessorQueue(const SuccessorQueue&) = delete;
  SuccessorQueue& operator=(const SuccessorQueue&) = delete;
  ~SuccessorQueue();

  std::uint32_t number() const { return number_; }
  /// Appends an item. One that does not fit is dropped, and so are all later ones until `clear`.
  void put(std::string_view item);
  void clear();
  /// Offers the first item to `accept`, and removes it if that returns true. Once `clear` has
  /// returned, no `accept` is under way.
  bool take(const std::function<bool(std::string_view)>& accept);

 private:
  struct Layout;
  class Lock;

  std::uint32_t number_;
  Layout* shared_ = nullptr;
};

}  // namespace rota::keeper
