#include "graph.hpp"

#include "network.hpp"

namespace rota::plugin {
namespace {

constexpr std::int64_t cost_of_full_load = 10'000;
constexpr std::int64_t worth_of_a_preference = 2 * cost_of_full_load;
constexpr std::int64_t cost_of_an_age = 100 * worth_of_a_preference;
constexpr std::int64_t cost_of_waiting = 10'000 * cost_of_an_age;
constexpr std::int64_t most_load_steps = 256;

/// Returns an item's age from its place in the order. The first few items each have an age of their
/// own, and then ever more share one, so that waiting needs few arcs.
std::int64_t age_of(std::ptrdiff_t place) {
  constexpr double exact_places = 12;
  constexpr auto oldest = static_cast<std::int64_t>(most_waiting_arcs) - 1;
  const auto steps =
      std::ceil(exact_places * std::log1p(static_cast<double>(place) / exact_places));
  return std::max<std::int64_t>(oldest - static_cast<std::int64_t>(steps), 0);
}

/// A target is a cell as the graph sees it. Its `node` is 0 if no route leads to it.
struct Target {
  int node = 0;
  int first_member = 0;   ///< Its workers' nodes begin here. This is 0 if it is not split.
  Size asked;             ///< The tasks that are expected here ask for this in sum.
  double expected = 0;    ///< So many tasks are expected here.
  std::int64_t most = 0;  ///< At most so many tasks could come.
};

class Graph {
 public:
  Graph(const Wiring& wiring, const std::vector<Group>& groups, const Cells& cells)
      : wiring_(wiring), groups_(groups), cells_(cells), targets_(cells.all.size()) {}

  Solution solve(const Item& first, std::size_t most_arcs) {
    Solution solution;
    std::vector<int> nodes;
    for (const auto& group : std::span{groups_}.first(wiring_.groups)) {
      nodes.push_back(network_.add_node(group.tasks));
      solution.left_waiting += group.tasks;
    }
    std::vector<double> routes_of(nodes.size());
    for (const auto& route : wiring_.routes) ++routes_of[route.group];
    // The routes' arcs come first, so that each arc has the number of its route.
    for (const auto& route : wiring_.routes)
      add_route(nodes[route.group], route, routes_of[route.group]);
    for (std::size_t nth = 0; nth < nodes.size(); ++nth)
      add_waiting(nodes[nth], groups_[nth], first);
    add_loads(most_arcs);

    // The real clock serves only the figure `solve_s`. No decision may depend on it.
    const auto began = std::chrono::steady_clock::now();
    const auto flows = network_.solve();
    solution.solve_time =
        std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - began);
    solution.arcs = network_.arcs();
    for (std::size_t nth = 0; nth < wiring_.routes.size(); ++nth) {
      if (flows[nth] > 0) solution.shares.push_back({wiring_.routes[nth], flows[nth]});
      solution.placed += flows[nth];
    }
    solution.left_waiting -= solution.placed;
    solution.has_idle_room =
        solution.placed < slots_ || std::ranges::count(targets_, 0, &Target::node) > 0;
    return solution;
  }

 private:
  void add_route(int from, const Route& route, double routes_of_group) {
    const auto& group = groups_[route.group];
    const auto& cell = cells_.all[route.cell];
    auto& target = targets_[route.cell];
    if (target.node == 0) target.node = network_.add_node();
    if (route.member && target.first_member == 0) {
      target.first_member = network_.add_node();
      for (auto count = cell.workers.size(); count > 1; --count) network_.add_node();
    }
    const auto each = std::max<std::int64_t>(group.size.times_in(cell.free()), 1);
    const auto capacity =
        std::min(group.tasks, each * (route.member ? 1 : std::ssize(cell.workers)));
    network_.add_arc(
        from, route.member ? target.first_member + static_cast<int>(*route.member) : target.node,
        capacity, -route.preference * worth_of_a_preference);
    const auto expected = static_cast<double>(group.tasks) / routes_of_group;
    target.asked.add(group.size, expected);
    target.expected += expected;
    target.most += capacity;
  }

  /// Adds an arc for each age among the group's tasks, by which they stay waiting.
  void add_waiting(int from, const Group& group, const Item& first) {
    for (auto item = group.items.begin(); item != group.items.end();) {
      const auto age = age_of(*item - &first);
      std::int64_t tasks = 0;
      for (; item != group.items.end() && age_of(*item - &first) == age; ++item)
        tasks += (*item)->tasks;
      network_.add_arc(from, Network::sink, tasks, cost_of_waiting + age * cost_of_an_age);
    }
  }

  /// Adds the arcs from the cells and the workers to the sink, within what is left of `most_arcs`.
  void add_loads(std::size_t most_arcs) {
    std::size_t outlets = 0;
    for (std::size_t nth = 0; nth < targets_.size(); ++nth) {
      const auto& target = targets_[nth];
      const auto members =
          target.first_member == 0 ? 0 : static_cast<int>(cells_.all[nth].workers.size());
      for (int member = 0; member < members; ++member)
        network_.add_arc(target.node, target.first_member + member, target.most, 0);
      if (target.node != 0) outlets += static_cast<std::size_t>(std::max(members, 1));
    }
    const auto steps = std::min(static_cast<std::int64_t>((most_arcs - network_.arcs()) /
                                                          std::max<std::size_t>(outlets, 1)),
                                most_load_steps);
    for (std::size_t nth = 0; nth < targets_.size(); ++nth) {
      const auto& target = targets_[nth];
      const auto& cell = cells_.all[nth];
      if (target.first_member != 0) {
        for (int member = 0; member < std::ssize(cell.workers); ++member)
          add_load(target.first_member + member, 1, cell, target, steps);
      } else if (target.node != 0) {
        add_load(target.node, std::ssize(cell.workers), cell, target, steps);
      }
    }
  }

  /// A worker takes as many tasks as would fit if each had the mean size of those expected there.
  void add_load(int from, std::int64_t workers, const Cell& cell, const Target& target,
                std::int64_t steps) {
    constexpr double rounding = 1e-12;
    const auto mean = Size{}.add(target.asked, (1 - rounding) / target.expected);
    const auto room = std::max<std::int64_t>(mean.times_in(cell.free()), 1);
    slots_ += room * workers;
    const auto slots = std::min(room, (target.most + workers - 1) / workers);
    const auto stride = (slots + steps - 1) / steps;
    for (std::int64_t before = 0; before < slots; before += stride) {
      const auto tasks = std::min(stride, slots - before);
      const auto load = Size{cell.used}
                            .add(mean, static_cast<double>(2 * before + tasks) / 2)
                            .share_of(cell.capacity);
      network_.add_arc(from, Network::sink, tasks * workers,
                       std::llround(std::min(load, 1.0) * cost_of_full_load));
    }
  }

  const Wiring& wiring_;
  const std::vector<Group>& groups_;
  const Cells& cells_;
  std::vector<Target> targets_;
  Network network_;
  std::int64_t slots_ = 0;  ///< The targets have room for so many tasks.
};

}  // namespace

Solution solve(const Wiring& wiring, const std::vector<Group>& groups, const Cells& cells,
               const Item& first, std::size_t most_arcs) {
  return Graph{wiring, groups, cells}.solve(first, most_arcs);
}

}  // namespace rota::plugin
