#pragma once

#include <functional>
#include <string_view>

#include "os/fd.hpp"

namespace rota::keeper {

/// The successors of one worker, in memory that it shares with its keepers. A keeper whose task has
/// ended takes the next from here and starts it, without waking anyone.
class SuccessorQueue {
 public:
  /// A keeper finds the shelf here.
  static constexpr int inherited_descriptor = 4;

  static SuccessorQueue create();
  explicit SuccessorQueue(os::Fd memory);
  SuccessorQueue(const SuccessorQueue&) = delete;
  SuccessorQueue& operator=(const SuccessorQueue&) = delete;
  ~SuccessorQueue();

  int descriptor() const { return memory_.get(); }
  /// An item that does not fit is left off, and so are all later ones until the shelf is cleared.
  void put(std::string_view item);
  void clear();
  /// Offers the first item, which stays if `accept` returns false. Once `clear` has returned, no
  /// `accept` is under way.
  bool take(const std::function<bool(std::string_view)>& accept);

 private:
  struct Layout;
  class Lock;

  SuccessorQueue(os::Fd memory, bool is_new);

  os::Fd memory_;
  Layout* shared_;
};

}  // namespace rota::keeper
