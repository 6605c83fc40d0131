#include "core/resource/barriers.hpp"

#include <algorithm>
#include <utility>

namespace rota::resource {

void Barriers::on_gather(const Caller& caller, Gather request) {
  auto& meeting = meetings_[request.attempt];
  meeting.size = request.nodes;
  meeting.nodes[request.node] = {request.reached, request.awaits, caller};
  for (auto& [key, value] : request.values) meeting.values[key] = std::move(value);
  changed_.insert(request.attempt);
}

void Barriers::on_node_ended(AttemptId attempt, std::size_t node) {
  const auto meeting = meetings_.find(attempt);
  if (meeting == meetings_.end()) return;
  meeting->second.nodes[node] = {UINT64_MAX};
  changed_.insert(attempt);
}

void Barriers::on_client_gone(const Address& client,
                              const std::function<bool(AttemptId)>& is_running) {
  std::erase_if(meetings_, [&](const auto& entry) {
    return !is_running(entry.first) &&
           std::ranges::any_of(entry.second.nodes, [&](const auto& node) {
             return node.second.caller.client == client;
           });
  });
}

void Barriers::answer(Outbox& out) {
  for (const auto attempt : std::exchange(changed_, {})) {
    const auto found = meetings_.find(attempt);
    if (found == meetings_.end() || found->second.nodes.size() < found->second.size) continue;
    auto& [size, nodes, values] = found->second;
    const auto passed = std::ranges::min_element(nodes, {}, [](const auto& node) {
                          return node.second.reached;
                        })->second.reached;
    for (auto& [number, node] : nodes) {
      if (node.awaits == 0 || node.awaits > passed) continue;
      node.awaits = 0;
      out.reply(node.caller, Gathered{values});
    }
  }
}

}  // namespace rota::resource
