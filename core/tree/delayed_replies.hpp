#pragma once

#include "core/tree/portions.hpp"

namespace rota::tree {

/// Holds back the reply to a `Control` until the children that have some of its tasks have taken in
/// the change.
/// Invariant: no reply waits longer than `patience`. If a child has not answered by then, the reply
/// says so.
class DelayedReplies {
 public:
  /// A child that is away or frozen must not hold up `rota cancel` for long.
  static constexpr Duration patience = std::chrono::seconds{2};

  DelayedReplies(jobs::Commits& commits, const Portions& portions)
      : commits_(commits), portions_(portions) {}

  void add(jobs::ReplyAwaitingChildren reply, TimePoint now);
  /// Adds the replies that need wait no longer to the open batch. It returns the next deadline.
  TimePoint release(TimePoint now);

 private:
  struct Delayed {
    jobs::ReplyAwaitingChildren reply;
    TimePoint deadline{};
  };

  jobs::Commits& commits_;
  const Portions& portions_;
  std::vector<Delayed> delayed_;
};

}  // namespace rota::tree
