#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/messages/message.hpp"

namespace rota::resource {

/// Holds the barriers at which the nodes of each MPI attempt meet and exchange values.
/// Invariant: a node's `Gather` is answered once, and only when every node of its attempt has
/// reached the barrier that it awaits, or has ended.
class Barriers {
 public:
  void on_gather(const Caller& caller, Gather request);
  /// Nobody waits for a node that has ended, since it may have passed the barrier before a restart.
  void on_node_ended(AttemptId attempt, std::size_t node);
  void forget(AttemptId attempt) { meetings_.erase(attempt); }
  /// Forgets the barriers that the client took part in, unless their attempt is still known.
  void on_client_gone(const Address& client, const std::function<bool(AttemptId)>& is_known);
  /// Answers the nodes whose barriers have become complete.
  void answer(Outbox& out);

 private:
  struct Node {
    std::uint64_t reached = 0;  ///< This is the number of the last barrier that it has reached.
    std::uint64_t awaits = 0;   ///< This is 0 once it has been answered.
    Caller caller;
  };
  struct Meeting {
    std::uint32_t node_count = 0;
    std::map<std::size_t, Node> nodes;
    RankValues values;
  };

  std::map<AttemptId, Meeting> meetings_;
  std::set<AttemptId> changed_;  ///< Only these meetings can have an answer due.
};

}  // namespace rota::resource
