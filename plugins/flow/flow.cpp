// Places a whole batch as a min-cost flow. The graph only approximates sizes, so what does not
// really fit is placed in further rounds. Each round takes four steps: groups.hpp makes the nodes,
// wiring.hpp chooses the arcs, graph.hpp solves the flow, and starting.hpp starts the tasks.
#include <utility>

#include "starting.hpp"

namespace rota::plugin {
namespace {

/// At first a group reaches this many workers for each task. Each further try multiplies that.
constexpr std::int64_t first_width = 2;
constexpr std::int64_t widening = 4;
/// Only rounds whose graph had all the groups count here. What is left then is placed singly.
constexpr int most_rounds = 16;
/// A *level* is the items of one priority. With more levels than this, only large ones get a graph.
constexpr std::size_t most_levels = 16;
/// A batch has this many more of any similar shapes than could start.
constexpr std::int64_t spare_shapes = 4;

std::vector<std::vector<Item*>> by_priority(std::vector<Item>& items) {
  std::vector<std::vector<Item*>> levels;
  for (auto& item : items) {
    if (levels.empty() || levels.back().front()->info.priority != item.info.priority)
      levels.emplace_back();
    levels.back().push_back(&item);
  }
  return levels;
}

class Flow : public BackfillOverdue {
 public:
  explicit Flow(const Parameters& parameters)
      : BackfillOverdue(parameters),
        tolerance_(static_cast<double>(parameters.number("tolerance")) / 1000),
        topology_(parameters.text("topology")),
        most_arcs_(static_cast<std::size_t>(parameters.number("max-arcs"))) {}

  static Description describe() {
    using Type = Parameter::Type;
    return describe_with(
        {{.name = "tolerance",
          .type = Type::ratio,
          .default_value = "0.1",
          .meaning = "Requests that differ by less than this fraction may share a group",
          .most = 10'000},
         {.name = "topology",
          .type = Type::text,
          .default_value = "rack",
          .meaning = "The label by which equal workers are aggregated"},
         {.name = "max-arcs",
          .type = Type::count,
          .default_value = "100000",
          .meaning = "The most arcs in one graph; a larger batch takes several",
          .least = 1000,
          .most = 100'000'000}});
  }

  std::map<std::string, double> counters() const override { return counters_; }

 private:
  void place(Pass& pass) override {
    rounds_ = 0;
    for (Batches batches{pass, sizer_, spare_shapes}; auto batch = batches.next();) {
      workers_ = batch->workers;
      if (!batch->is_contended()) batch->start_near_inputs(pass);
      // Each priority goes before the next, or a lower one could take a job's only place.
      const auto levels = by_priority(batch->items);
      std::vector<Item*> small_levels;
      for (const auto& level : levels) {
        if (levels.size() > most_levels && level.size() * most_levels < batch->items.size()) {
          small_levels.insert(small_levels.end(), level.begin(), level.end());
          continue;
        }
        start_singly(pass, sizer_, workers_, std::exchange(small_levels, {}));
        place_level(pass, level);
      }
      start_singly(pass, sizer_, workers_, small_levels);
    }
    keep_maximum("max_rounds", rounds_);
  }

  void place_level(Pass& pass, const std::vector<Item*>& items) {
    // The graph knows nothing of several nodes, nor of what one task's place means for another's.
    // So such items start singly: before the graph if they have room or are ahead, or else after
    // it.
    std::vector<Item*> early;
    std::vector<Item*> plain;
    std::vector<Item*> late;
    for (auto* item : items) {
      if (item->info.nodes == 1 && !item->info.has_tag_rules) {
        plain.push_back(item);
      } else if (item->within_room || plain.empty()) {
        early.push_back(item);
      } else {
        late.push_back(item);
      }
    }
    start_singly(pass, sizer_, workers_, early);
    solve_in_rounds(pass, plain, *items.front());
    late.insert(late.end(), plain.begin(), plain.end());
    std::ranges::sort(late);  // The items lie in one vector, so their addresses give their order.
    start_singly(pass, sizer_, workers_, late);
  }

  /// Starts what the graphs place, and leaves in `items` those that may still have room.
  void solve_in_rounds(Pass& pass, std::vector<Item*>& items, const Item& first) {
    for (int rounds = 0; rounds < most_rounds;) {
      std::erase_if(
          items, [&](const Item* item) { return item->tasks == 0 || !pass.has_room(item->job); });
      if (items.empty()) return;
      const auto groups = group_items(items, tolerance_);
      const Cells cells{pass, sizer_, workers_, topology_};
      auto wiring = wire(pass, groups, cells, first_width, most_arcs_);
      auto best = solve_and_count(wiring, groups, cells, first);
      if (wiring.groups == groups.size()) ++rounds;
      // A task may be left only because it, or one in its way, had too few arcs.
      for (auto width = first_width * widening;
           wiring.is_sample && best.left_waiting > 0 && best.has_idle_room; width *= widening) {
        const auto had = std::pair{wiring.groups, wiring.routes.size()};
        wiring = wire(pass, groups, cells, width, most_arcs_);
        if (wiring.groups < had.first || wiring.routes.size() <= had.second) break;
        if (auto wider = solve_and_count(wiring, groups, cells, first); wider.placed > best.placed)
          best = std::move(wider);
      }
      ++rounds_;
      ++counters_["rounds"];
      if (carry_out(pass, std::move(best), groups, cells) == 0) return;
    }
  }

  Solution solve_and_count(const Wiring& wiring, const std::vector<Group>& groups,
                           const Cells& cells, const Item& first) {
    auto solution = solve(wiring, groups, cells, first, most_arcs_);
    const auto seconds = std::chrono::duration<double>(solution.solve_time).count();
    const auto arcs = static_cast<double>(solution.arcs);
    ++counters_["graphs"];
    counters_["arcs"] += arcs;
    counters_["solve_s"] += seconds;
    keep_maximum("max_arcs", arcs);
    keep_maximum("max_solve_s", seconds);
    return solution;
  }

  void keep_maximum(const char* counter, double value) {
    counters_[counter] = std::max(counters_[counter], value);
  }

  double tolerance_;
  std::string topology_;
  std::size_t most_arcs_;
  Sizer sizer_;
  std::vector<Worker> workers_;  ///< These are the workers of the present batch.
  int rounds_ = 0;               ///< This pass has taken so many rounds.
  std::map<std::string, double> counters_{{"arcs", 0},       {"graphs", 0},      {"max_arcs", 0},
                                          {"max_rounds", 0}, {"max_solve_s", 0}, {"rounds", 0},
                                          {"solve_s", 0}};
};

}  // namespace
}  // namespace rota::plugin

ROTA_PLUGIN(rota::plugin::Flow)
