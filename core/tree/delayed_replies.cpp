#include "core/tree/delayed_replies.hpp"

#include <algorithm>

namespace rota::tree {

void DelayedReplies::add(jobs::ReplyAwaitingChildren reply, TimePoint now) {
  delayed_.push_back({.reply = std::move(reply), .deadline = now + patience});
}

TimePoint DelayedReplies::release(TimePoint now) {
  auto wake = never;
  std::erase_if(delayed_, [&](Delayed& delayed) {
    auto& reply = delayed.reply;
    if (portions_.await_a_child(reply.jobs)) {
      if (now < delayed.deadline) {
        wake = std::min(wake, delayed.deadline);
        return false;
      }
      reply.done.warnings.emplace_back(
          "a child that has some of the tasks has not answered, and is told as soon as it does");
    }
    commits_.after_commit().reply(reply.caller, std::move(reply.done));
    return true;
  });
  return wake;
}

}  // namespace rota::tree
