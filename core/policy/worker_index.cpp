#include "core/policy/worker_index.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace rota::policy {

WorkerIndex::Node WorkerIndex::most_below(std::size_t node) const {
  Node most{};
  for (std::size_t kind = 0; kind < most.size(); ++kind)
    most[kind] = std::max(nodes_[2 * node][kind], nodes_[2 * node + 1][kind]);
  return most;
}

void WorkerIndex::renew_inner_nodes() {
  for (auto node = leaves() - 1; node > 0; --node) nodes_[node] = most_below(node);
}

void WorkerIndex::push_back() {
  if (size_++ < leaves()) return;
  const auto old = std::exchange(nodes_, std::vector(2 * nodes_.size(), nothing));
  std::ranges::copy(std::span{old}.last(old.size() / 2), std::span{nodes_}.last(leaves()).begin());
  renew_inner_nodes();
}

void WorkerIndex::erase(std::size_t place) {
  nodes_.erase(nodes_.begin() + static_cast<std::ptrdiff_t>(leaves() + place));
  nodes_.push_back(nothing);
  --size_;
  renew_inner_nodes();
}

void WorkerIndex::set(std::size_t place, const Resources* amounts) {
  auto node = leaves() + place;
  // A task that states no memory fits on a worker whose memory is overdrawn.
  nodes_[node] = amounts == nullptr
                     ? nothing
                     : Node{amounts->cpus_milli, std::max<std::int64_t>(amounts->mem_bytes, 0),
                            amounts->gpus_milli, amounts->disk_bytes};
  for (node /= 2; node > 0; node /= 2) {
    const auto most = most_below(node);
    if (std::exchange(nodes_[node], most) == most) return;
  }
}

}  // namespace rota::policy
