#pragma once

#include <array>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::policy {

/// Finds the next worker that may have enough CPUs, memory, GPUs and disk, without a visit to each
/// one that has not. It knows workers by their places, and is a tree whose nodes each have the most
/// that any worker below them has of each resource.
class WorkerIndex {
 public:
  std::size_t size() const { return size_; }
  /// Adds a place at the end, whose worker has nothing.
  void push_back();
  /// Removes a place, so that those behind it move up.
  void erase(std::size_t place);
  /// Gives the place these amounts, or nothing at all if they are null.
  void set(std::size_t place, const Resources* amounts);

  /// Returns the first place from `from` on whose amounts cover the need, or else `size()`. Named
  /// counts are not compared.
  std::size_t next(std::size_t from, const Resources& need) const {
    if (from >= size_) return size_;
    for (auto node = from == 0 ? 1 : leaves() + from;;) {
      const auto& [cpus, mem, gpus, disk] = nodes_[node];
      if (cpus >= need.cpus_milli && mem >= need.mem_bytes && gpus >= need.gpus_milli &&
          disk >= need.disk_bytes) {
        if (node >= leaves()) return node - leaves();
        node *= 2;
        continue;
      }
      while (node % 2 == 1) node /= 2;
      if (node++ == 0) return size_;
    }
  }

 private:
  using Node = std::array<std::int64_t, 4>;
  static constexpr Node nothing{-1, -1, -1, -1};

  std::size_t leaves() const { return nodes_.size() / 2; }
  /// Returns the most of each resource among the node's two children.
  Node most_below(std::size_t node) const;
  void renew_inner_nodes();

  /// The root is node 1, and the children of node N are 2N and 2N + 1. The second half are leaves.
  std::vector<Node> nodes_{nothing, nothing};
  std::size_t size_ = 0;
};

}  // namespace rota::policy
