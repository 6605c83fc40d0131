#include "network.hpp"

#include <lemon/network_simplex.h>
#include <lemon/smart_graph.h>

#include <stdexcept>

namespace rota::plugin {

int Network::add_node(std::int64_t supply) {
  supplies_[sink] -= supply;
  supplies_.push_back(supply);
  return static_cast<int>(supplies_.size()) - 1;
}

std::size_t Network::add_arc(int from, int to, std::int64_t capacity, std::int64_t cost) {
  arcs_.push_back({.from = from, .to = to, .capacity = capacity, .cost = cost});
  return arcs_.size() - 1;
}

std::vector<std::int64_t> Network::solve() const {
  using Graph = lemon::SmartDigraph;
  Graph graph;
  graph.reserveNode(static_cast<int>(supplies_.size()));
  graph.reserveArc(static_cast<int>(arcs_.size()));
  for (std::size_t nth = 0; nth < supplies_.size(); ++nth) graph.addNode();
  for (const auto& arc : arcs_)
    graph.addArc(Graph::nodeFromId(arc.from), Graph::nodeFromId(arc.to));

  Graph::NodeMap<std::int64_t> supply{graph};
  Graph::ArcMap<std::int64_t> capacity{graph};
  Graph::ArcMap<std::int64_t> cost{graph};
  for (int id = 0; const auto amount : supplies_) supply[Graph::nodeFromId(id++)] = amount;
  for (int id = 0; const auto& arc : arcs_) {
    capacity[Graph::arcFromId(id)] = arc.capacity;
    cost[Graph::arcFromId(id++)] = arc.cost;
  }
  lemon::NetworkSimplex<Graph, std::int64_t> simplex{graph};
  if (simplex.supplyMap(supply).upperMap(capacity).costMap(cost).run() !=
      decltype(simplex)::OPTIMAL)
    throw std::logic_error("the flow problem has no solution");
  std::vector<std::int64_t> flows(arcs_.size());
  for (int id = 0; auto& flow : flows) flow = simplex.flow(Graph::arcFromId(id++));
  return flows;
}

}  // namespace rota::plugin
