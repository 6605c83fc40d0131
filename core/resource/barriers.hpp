#pragma once

#include <functional>
#include <set>

#include "core/messages/message.hpp"

namespace rota::resource {

/// Where the nodes of each MPI attempt meet.
class Barriers {
 public:
  void on_gather(const Caller& caller, Gather request);
  /// A node that has ended is waited for no longer: it may have passed the barrier before a
  /// restart.
  void on_node_ended(AttemptId attempt, std::size_t node);
  void forget(AttemptId attempt) { meetings_.erase(attempt); }
  /// Forgets those that are no more, once a client of theirs has gone.
  void on_client_gone(const Address& client, const std::function<bool(AttemptId)>& is_running);
  void answer(Outbox& out);

 private:
  struct Node {
    std::uint64_t reached = 0;
    std::uint64_t awaits = 0;  ///< 0 once it is answered.
    Caller caller;
  };
  struct Meeting {
    std::uint32_t size = 0;
    std::map<std::size_t, Node> nodes;
    RankValues values;
  };

  std::map<AttemptId, Meeting> meetings_;
  std::set<AttemptId> changed_;
};

}  // namespace rota::resource
