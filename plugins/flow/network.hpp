#pragma once

#include <cstdint>
#include <vector>

namespace rota::plugin {

/// Holds a min-cost flow problem in which all supplies flow to one sink, and solves it with LEMON.
class Network {
 public:
  static constexpr int sink = 0;

  int add_node(std::int64_t supply = 0);
  /// Returns the arc's number.
  std::size_t add_arc(int from, int to, std::int64_t capacity, std::int64_t cost);
  std::size_t arcs() const { return arcs_.size(); }
  /// Returns the flow on each arc. Throws if some supply has no way to the sink.
  std::vector<std::int64_t> solve() const;

 private:
  struct Arc {
    int from = 0;
    int to = 0;
    std::int64_t capacity = 0;
    std::int64_t cost = 0;
  };

  std::vector<std::int64_t> supplies_{0};
  std::vector<Arc> arcs_;
};

}  // namespace rota::plugin
