// The waiting jobs that could start now, a batch at a time, for policies that place many together.
#pragma once

#include <queue>

#include "backfill_overdue.hpp"
#include "sizes.hpp"

namespace rota::plugin {

struct Item {
  Job* job = nullptr;
  JobInfo info;
  Size size;                ///< On each node.
  std::int64_t tasks = 0;   ///< Yet to be placed. No more of a shape than could fit.
  bool within_room = true;  ///< In sum, it and all that are ahead of it fit.
};

struct Batch {
  std::vector<Item> items;  ///< In order.

  bool is_contended() const { return !items.back().within_room; }

  /// Starts the tasks of the first priority for which a worker with their inputs has room, and says
  /// whether there was any.
  bool start_near_inputs(Pass& pass) {
    bool has_started = false;
    for (auto& item : items) {
      if (item.info.priority != items.front().info.priority) break;
      for (; item.info.has_inputs && item.tasks > 0; --item.tasks) {
        const auto slot = pass.fit_near_inputs(item.job);
        if (!slot || !pass.start(item.job, *slot)) break;
        has_started = true;
      }
    }
    return has_started;
  }
};

/// Priorities share a batch for as long as there is room for them all, so a job competes for room
/// only with its equals.
class Batches {
 public:
  Batches(Pass& pass, Sizer& sizer) : pass_(pass), sizer_(sizer) {}

  /// All that fits of the last one must have been started.
  std::optional<Batch> next() {
    Fronts fronts{is_behind};
    for (Job* job : is_over_ ? std::vector<Job*>{} : pass_.fronts()) {
      if (!pass_.has_room(job)) continue;
      const auto info = pass_.describe(job);
      if (info.priority < below_) fronts.push({job, info, sizer_.of(info)});
    }
    if (fronts.empty()) return std::nullopt;
    Size room;
    for (const auto& worker : pass_.workers()) {
      if (worker.free.cpus_milli > 0) room.add(sizer_.of(worker.free), 1);
    }
    is_over_ = true;
    auto batch = gather(fronts, room);
    below_ = batch.items.back().info.priority;
    return batch;
  }

 private:
  static bool is_behind(const Item& one, const Item& other) {
    return rank_of(one.info) > rank_of(other.info);
  }
  /// Here `tasks` counts those of its shape that are in the batch already.
  using Fronts = std::priority_queue<Item, std::vector<Item>, decltype(&is_behind)>;

  Batch gather(Fronts& fronts, const Size& room) {
    Batch batch;
    auto& items = batch.items;
    items.reserve(fronts.size());
    Size demand;
    for (std::size_t level_begins = 0; !fronts.empty();) {
      auto item = fronts.top();
      fronts.pop();
      if (!items.empty() && item.info.priority != items.back().info.priority) {
        level_begins = items.size();
      }
      const auto taken = item.tasks;
      const auto most = item.size.times_in(room) / item.info.nodes + 1;
      item.tasks = std::min(item.info.tasks, most - taken);
      item.within_room =
          room.covers(demand.add(item.size, static_cast<double>(item.tasks * item.info.nodes)));
      if (!item.within_room) is_over_ = false;
      if (!item.within_room && level_begins > 0) {
        items.resize(level_begins);
        break;
      }
      items.push_back(item);
      if (Job* next = taken + item.tasks < most ? pass_.next_alike(item.job) : nullptr)
        fronts.push({next, pass_.describe(next), item.size, taken + item.tasks});
    }
    return batch;
  }

  Pass& pass_;
  Sizer& sizer_;
  std::int64_t below_ = all;  ///< The priorities that are left.
  bool is_over_ = false;
};

}  // namespace rota::plugin
