#include "starting.hpp"

#include <set>

namespace rota::plugin {
namespace {

/// Starts tasks in one cell, and follows how loaded each of its workers becomes.
class Loads {
 public:
  explicit Loads(const Cell& cell)
      : cell_(cell), used_(cell.workers.size(), cell.used), loads_(cell.workers.size()) {}

  /// Starts a task on the member `only`, or without one on the least loaded member that has room.
  bool start(Pass& pass, const Item& item, std::optional<std::size_t> only) {
    for (std::uint32_t tried = 0;;) {
      auto best = only;
      for (std::size_t member = 0; !only && member < loads_.size(); ++member) {
        if (((tried >> member) & 1U) == 0 && (!best || loads_[member] < loads_[*best]))
          best = member;
      }
      if (!best) return false;
      const auto worker = cell_.workers[*best];
      if (pass.has_room(item.job, worker) && pass.start_on(item.job, worker, std::nullopt)) {
        loads_[*best] = used_[*best].add(item.size, 1).share_of(cell_.capacity);
        return true;
      }
      if (only) return false;
      tried |= 1U << *best;
    }
  }

 private:
  const Cell& cell_;
  std::vector<Size> used_;
  std::vector<double> loads_;  ///< A member's load counts as 0 until it gets a task.
};

/// Starts single tasks on the least loaded workers.
class LeastLoaded {
 public:
  LeastLoaded(Pass& pass, const Sizer& sizer, const std::vector<Worker>& workers)
      : pass_(pass), sizer_(sizer) {
    for (const auto& worker : describe_free(pass, workers)) by_load_.insert(entry_of(worker));
  }

  bool start(const Item& item) {
    if (!pass_.has_room(item.job)) return false;
    Slot slot{.start = pass_.now()};
    const auto is_complete_with = [&](Worker worker) {
      if (pass_.has_room(item.job, worker) && std::ranges::count(slot.workers, worker) == 0)
        slot.workers.push_back(worker);
      return slot.workers.size() == item.info.nodes;
    };
    const bool is_complete = std::ranges::any_of(favourites_of(item), is_complete_with) ||
                             std::ranges::any_of(by_load_, is_complete_with, &Entry::second);
    if (!is_complete) return false;
    for (const auto worker : slot.workers) by_load_.erase(entry_of(pass_.describe(worker)));
    const bool has_started = pass_.start(item.job, slot);
    for (const auto worker : slot.workers) by_load_.insert(entry_of(pass_.describe(worker)));
    return has_started;
  }

 private:
  using Entry = std::pair<double, Worker>;

  Entry entry_of(const WorkerInfo& worker) const {
    const auto capacity = sizer_.of(worker.capacity);
    return {Size{capacity}.add(sizer_.of(worker.free), -1).share_of(capacity), worker.id};
  }

  /// Returns the workers that the job prefers: the best liked first, and of those the least loaded.
  std::vector<Worker> favourites_of(const Item& item) const {
    if (!item.info.has_preferences) return {};
    std::vector<std::pair<int, Entry>> sorted;
    for (const auto worker : pass_.favourites(item.job))
      sorted.emplace_back(-pass_.preference(item.job, worker), entry_of(pass_.describe(worker)));
    std::ranges::sort(sorted);
    std::vector<Worker> workers(sorted.size());
    std::ranges::transform(sorted, workers.begin(),
                           [](const auto& one) { return one.second.second; });
    return workers;
  }

  Pass& pass_;
  const Sizer& sizer_;
  std::set<Entry> by_load_;
};

}  // namespace

std::int64_t carry_out(Pass& pass, Solution solution, const std::vector<Group>& groups,
                       const Cells& cells) {
  const auto share_of = [&](const Solution::Share& share) {
    return groups[share.route.group].size.share_of(cells.all[share.route.cell].capacity);
  };
  // Shares for one worker go before shares for a whole cell, and large tasks go before small ones.
  std::ranges::stable_sort(solution.shares, std::greater{}, [&](const Solution::Share& share) {
    return std::pair{share.route.member.has_value(), share_of(share)};
  });
  std::vector<std::optional<Loads>> loads(cells.all.size());
  std::vector<std::size_t> next_items(groups.size());
  std::int64_t started = 0;
  double largest_misfit = 0;
  for (const auto& share : solution.shares) {
    // Far smaller tasks would scatter over the room that the misfit needs in the next round.
    if (2 * share_of(share) < largest_misfit) continue;
    const auto& [group, cell, member, preference] = share.route;
    if (!loads[cell]) loads[cell].emplace(cells.all[cell]);
    auto& load = *loads[cell];
    for (auto tasks = share.tasks; tasks > 0; --tasks, ++started) {
      auto& item = *groups[group].items[next_items[group]];
      if (!load.start(pass, item, member)) {
        if (pass.has_room(item.job)) largest_misfit = std::max(largest_misfit, share_of(share));
        break;
      }
      if (--item.tasks == 0) ++next_items[group];
    }
  }
  return started;
}

void start_singly(Pass& pass, const Sizer& sizer, const std::vector<Worker>& workers,
                  const std::vector<Item*>& items) {
  if (items.empty()) return;
  LeastLoaded least_loaded{pass, sizer, workers};
  for (auto* item : items) {
    while (item->tasks > 0 && least_loaded.start(*item)) --item->tasks;
  }
}

}  // namespace rota::plugin
