#include "bundles.hpp"

#include <deque>
#include <map>

namespace rota::plugin {
namespace {

/// A search takes the shapes that give most for their size, and these few of the oldest.
constexpr std::size_t oldest_shapes = 4;
constexpr std::size_t most_shapes = 64;
constexpr int most_steps = 4000;

/// The items of one shape.
struct Line {
  std::deque<Item*> items;
  std::int64_t tasks = 0;
  int preference = 0;  ///< The best that it could have.
  std::optional<Worker> refused_by;

  const Item& front() const { return *items.front(); }
};

struct Choice {
  Line* line = nullptr;
  double worth = 0;    ///< Of one task.
  double density = 0;  ///< That, for the share of the free room that it takes.
  std::int64_t count = 0;
  std::int64_t best_count = 0;
};

/// Branch and bound. Its first answer is the greedy one, so cutting it short loses little.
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
    const auto& item = choice.line->front();
    for (auto count =
             std::min(item.size.times_in(free), item.info.has_ties ? 1 : choice.line->tasks);
         count >= 0 && ++steps_ <= most_steps; --count) {
      const auto times = static_cast<double>(choice.count = count);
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

class Bundler {
 public:
  Bundler(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch)
      : pass_(pass), sizer_(sizer), weights_(weights) {
    std::map<std::uint64_t, std::size_t> places;
    for (auto& item : batch.items) {
      if (item.info.nodes > 1 || item.tasks == 0) continue;
      const auto [place, is_new] = places.try_emplace(item.info.shape, lines_.size());
      auto& line = is_new ? lines_.emplace_back() : lines_[place->second];
      line.items.push_back(&item);
      line.tasks += item.tasks;
      if (const auto slot =
              is_new && item.info.has_preferences ? pass.fit_now(item.job) : std::nullopt)
        line.preference = pass.preference(item.job, slot->workers[0]);
    }
  }

  bool has_a_choice() const { return lines_.size() > 1; }

  /// Returns whether it is worth trying again.
  bool fill(Worker id) {
    const auto worker = pass_.describe(id);
    const auto free = sizer_.of(worker.free);
    auto unit_worth = sizer_.of(worker.capacity);
    for (std::size_t kind = 0; kind < Size::kinds; ++kind)
      unit_worth[kind] = unit_worth[kind] > 0 ? weights_[kind] / unit_worth[kind] : 0;
    auto choices = choices_for(id, free, unit_worth);
    Knapsack{choices, unit_worth}.search(0, free, 0);
    std::erase_if(choices, [](const Choice& choice) { return choice.best_count == 0; });
    // The larger fractions of a GPU first, which fit the devices better.
    std::ranges::stable_sort(choices, std::greater{}, [](const Choice& choice) {
      return choice.line->front().info.gpus_milli;
    });
    for (auto& choice : choices) {
      while (choice.best_count-- > 0 && start(*choice.line, id)) {
      }
    }
    return !choices.empty();
  }

 private:
  std::vector<Choice> choices_for(Worker worker, const Size& free, const Size& unit_worth) {
    std::vector<Choice> able;
    for (auto& line : lines_) {
      if (line.tasks == 0 || line.refused_by == worker || !free.covers(line.front().size)) continue;
      const auto worth = line.front().size.dot(unit_worth);
      able.push_back({&line, worth, worth / line.front().size.share_of(free)});
    }
    const auto is_older = [](const Choice& one, const Choice& other) {
      return &one.line->front() < &other.line->front();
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
        if (may_go(*able.back().line, worker)) chosen.push_back(able.back());
      }
    };
    choose(oldest_shapes, is_older);
    choose(most_shapes, is_denser);
    std::ranges::sort(chosen, is_denser);
    return chosen;
  }

  bool may_go(const Line& line, Worker worker) const {
    Job* job = line.front().job;
    return pass_.has_room(job, worker) &&
           (line.preference == 0 || pass_.preference(job, worker) >= line.preference);
  }

  bool start(Line& line, Worker worker) {
    auto& item = *line.items.front();
    if (!pass_.has_room(item.job, worker) || !pass_.start_on(item.job, worker, std::nullopt)) {
      line.refused_by = worker;
      return false;
    }
    --line.tasks;
    if (--item.tasks == 0) line.items.pop_front();
    return true;
  }

  Pass& pass_;
  const Sizer& sizer_;
  const Size& weights_;
  std::deque<Line> lines_;
};

}  // namespace

void start_bundles(Pass& pass, const Sizer& sizer, const Size& weights, Batch& batch) {
  Bundler bundler{pass, sizer, weights, batch};
  if (!bundler.has_a_choice()) return;
  auto workers = pass.workers();
  std::erase_if(workers, [](const WorkerInfo& worker) { return worker.free.cpus_milli <= 0; });
  // Those without GPUs or counts first, so that they take the tasks that need none.
  std::ranges::stable_sort(workers, {}, [](const WorkerInfo& worker) {
    return std::pair{worker.free.gpus_milli, worker.capacity.counts.size()};
  });
  for (const auto& worker : workers) {
    while (bundler.fill(worker.id)) {
    }
  }
}

}  // namespace rota::plugin
