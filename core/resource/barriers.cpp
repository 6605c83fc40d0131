#include "core/resource/barriers.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace rota::resource {

void Barriers::on_gather(const Caller& caller, Gather request) {
  auto& meeting = meetings_[request.attempt];
  meeting.node_count = request.nodes;
  meeting.nodes[request.node] = {
      .reached = request.reached, .awaits = request.awaits, .caller = caller};
  for (auto& [key, value] : request.values) meeting.values[key] = std::move(value);
  changed_.insert(request.attempt);
}

void Barriers::on_node_ended(AttemptId attempt, std::size_t node) {
  const auto meeting = meetings_.find(attempt);
  if (meeting == meetings_.end()) return;
  meeting->second.nodes[node] = {.reached = std::numeric_limits<std::uint64_t>::max()};
  changed_.insert(attempt);
}

void Barriers::on_client_gone(const Address& client,
                              const std::function<bool(AttemptId)>& is_known) {
  std::erase_if(meetings_, [&](const auto& entry) {
    return !is_known(entry.first) && std::ranges::any_of(entry.second.nodes, [&](const auto& node) {
      return node.second.caller.client == client;
    });
  });
}

void Barriers::answer(Outbox& out) {
  for (const auto attempt : std::exchange(changed_, {})) {
    const auto found = meetings_.find(attempt);
    if (found == meetings_.end()) continue;
    auto& [node_count, nodes, values] = found->second;
    if (nodes.size() < node_count) continue;
    auto reached_by_all = std::numeric_limits<std::uint64_t>::max();
    for (const auto& [number, node] : nodes)
      reached_by_all = std::min(reached_by_all, node.reached);
    for (auto& [number, node] : nodes) {
      if (node.awaits == 0 || node.awaits > reached_by_all) continue;
      node.awaits = 0;
      out.reply(node.caller, Gathered{values});
    }
  }
}

}  // namespace rota::resource
