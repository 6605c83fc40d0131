#include "bundles.hpp"

#include <deque>
#include <list>
#include <map>

namespace rota::plugin {
namespace {

/// A search takes the shapes that give most for their size, and these few of the oldest.
constexpr std::size_t oldest_shapes = 4;
constexpr std::size_t most_shapes = 64;
constexpr int most_steps = 4000;
/// Of shapes that are much alike, one search weighs only the oldest few that are left.
constexpr int most_of_a_size = 16;

/// This has the items of one shape, in their order.
struct ShapeItems {
  std::deque<Item*> items;
  std::int64_t tasks = 0;
  int preference = 0;                ///< No worker with room meets more of the shape's preferences.
  std::optional<Worker> refused_by;  ///< The latest start that failed was on this worker.

  const Item& front() const { return *items.front(); }
};

/// Items with equal placement options have the same rough size if only their limits differ, and
/// their memory and disk by less than a factor of two.
std::pair<std::uint64_t, Size> rough_size_of(const Item& item) {
  auto size = item.size;
  for (const auto kind : {Size::mem, Size::disk}) size[kind] = std::logb(size[kind] + 0.5);
  return {item.info.rules, size};
}

/// This is one shape that a bundle could have tasks of.
struct Choice {
  ShapeItems* shape = nullptr;
  double worth = 0;             ///< One task is worth this much.
  double density = 0;           ///< This is its worth divided by its share of the free room.
  std::int64_t count = 0;       ///< The bundle that is being tried has so many.
  std::int64_t best_count = 0;  ///< The best bundle so far has so many.
};

/// Finds the best bundle by branch and bound. Its first answer is the greedy one, so cutting it
/// short loses little.
class Knapsack {
 public:
  Knapsack(std::vector<Choice>& choices, const Size& unit_worth)
      : choices_(choices), unit_worth_(unit_worth) {}

  void search(std::size_t nth, const Size& free, double worth) {
    constexpr double rounding = 1e-9;
    if (worth > best_ + rounding) {
      best_ = worth;
      for (auto& choice : choices_) choice.best_count = choice.count;
    }
    if (nth == choices_.size() || worth + free.dot(unit_worth_) <= best_ + rounding) return;
    auto& choice = choices_[nth];
    const auto& item = choice.shape->front();
    for (auto count =
             std::min(item.size.times_in(free), item.info.has_tag_rules ? 1 : choice.shape->tasks);
         count >= 0 && ++steps_ <= most_steps; --count) {
      choice.count = count;
      const auto times = static_cast<double>(count);
      search(nth + 1, Size{free}.add(item.size, -times), worth + times * choice.worth);
    }
    choice.count = 0;
  }

 private:
  std::vector<Choice>& choices_;
  const Size& unit_worth_;
  double best_ = 0;
  int steps_ = 0;
};

/// Chooses and starts the bundles of one batch.
class Bundler {
 public:
  Bundler(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch)
      : pass_(pass), sizer_(sizer), weights_(weights) {
    std::map<std::uint64_t, std::size_t> places;
    for (auto& item : batch.items) {
      if (item.info.nodes > 1 || item.tasks == 0) continue;
      const auto [place, is_new] = places.try_emplace(item.info.shape, shapes_.size());
      auto& shape = is_new ? shapes_.emplace_back() : shapes_[place->second];
      shape.items.push_back(&item);
      shape.tasks += item.tasks;
      if (is_new) by_size_[rough_size_of(item)].push_back(&shape);
      if (!is_new || !item.info.has_preferences) continue;
      if (const auto slot = pass.fit_now(item.job))
        shape.preference = pass.preference(item.job, slot->workers[0]);
    }
  }

  bool has_a_choice() const { return shapes_.size() > 1; }

  /// Starts one bundle on the worker, and returns whether it is worth trying for another.
  bool fill(Worker id) {
    const auto worker = pass_.describe(id);
    const auto free = sizer_.of(worker.free);
    auto unit_worth = sizer_.of(worker.capacity);
    for (std::size_t kind = 0; kind < Size::kinds; ++kind)
      unit_worth[kind] = unit_worth[kind] > 0 ? weights_[kind] / unit_worth[kind] : 0;
    auto choices = choices_for(id, free, unit_worth);
    Knapsack{choices, unit_worth}.search(0, free, 0);
    std::erase_if(choices, [](const Choice& choice) { return choice.best_count == 0; });
    // The larger fractions of a GPU start first, since they then fit the devices better.
    std::ranges::stable_sort(choices, std::greater{}, [](const Choice& choice) {
      return choice.shape->front().info.gpus_milli;
    });
    for (auto& choice : choices) {
      for (auto left = choice.best_count; left > 0; --left) {
        if (!start(*choice.shape, id)) break;
      }
    }
    return !choices.empty();
  }

 private:
  std::vector<Choice> choices_for(Worker worker, const Size& free, const Size& unit_worth) {
    std::vector<Choice> able;
    for (auto& [rough_size, alike] : by_size_) {
      auto next = alike.begin();
      for (int seen = 0; next != alike.end() && seen < most_of_a_size; ++seen) {
        auto& shape = **next;
        next = shape.tasks == 0 ? alike.erase(next) : std::next(next);
        if (shape.tasks == 0 || shape.refused_by == worker || !free.covers(shape.front().size))
          continue;
        const auto worth = shape.front().size.dot(unit_worth);
        able.push_back({.shape = &shape,
                        .worth = worth,
                        .density = worth / shape.front().size.share_of(free)});
      }
    }
    const auto is_older = [](const Choice& one, const Choice& other) {
      return &one.shape->front() < &other.shape->front();
    };
    const auto is_denser = [&](const Choice& one, const Choice& other) {
      return one.density != other.density ? one.density > other.density : is_older(one, other);
    };
    std::vector<Choice> chosen;
    const auto choose = [&](std::size_t most, auto is_better) {
      const auto is_worse = [&](const Choice& one, const Choice& other) {
        return is_better(other, one);
      };
      for (std::ranges::make_heap(able, is_worse); chosen.size() < most && !able.empty();
           able.pop_back()) {
        std::ranges::pop_heap(able, is_worse);
        if (may_go(*able.back().shape, worker)) chosen.push_back(able.back());
      }
    };
    choose(oldest_shapes, is_older);
    choose(most_shapes, is_denser);
    std::ranges::sort(chosen, is_denser);
    return chosen;
  }

  bool may_go(const ShapeItems& shape, Worker worker) const {
    Job* job = shape.front().job;
    return pass_.has_room(job, worker) &&
           (shape.preference == 0 || pass_.preference(job, worker) >= shape.preference);
  }

  bool start(ShapeItems& shape, Worker worker) {
    auto& item = *shape.items.front();
    if (!pass_.has_room(item.job, worker) || !pass_.start_on(item.job, worker, std::nullopt)) {
      shape.refused_by = worker;
      return false;
    }
    --shape.tasks;
    if (--item.tasks == 0) shape.items.pop_front();
    return true;
  }

  Pass& pass_;
  const Sizer& sizer_;
  const Size& weights_;
  std::deque<ShapeItems> shapes_;
  std::map<std::pair<std::uint64_t, Size>, std::list<ShapeItems*>> by_size_;
};

}  // namespace

void start_bundles(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch) {
  Bundler bundler{pass, sizer, weights, batch};
  if (!bundler.has_a_choice()) return;
  auto workers = describe_free(pass, batch.workers);
  // Workers without GPUs or counts go first, so that they take the tasks that need none.
  std::ranges::stable_sort(workers, {}, [](const WorkerInfo& worker) {
    return std::pair{worker.free.gpus_milli, worker.capacity.counts.size()};
  });
  for (const auto& worker : workers) {
    bool may_take_more = true;
    while (may_take_more) may_take_more = bundler.fill(worker.id);
  }
}

}  // namespace rota::plugin
