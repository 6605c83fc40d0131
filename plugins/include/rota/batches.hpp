// Gathers the waiting jobs that could start now into batches, for policies that place many
// together.
#pragma once

#include <queue>

#include <rota/backfill_overdue.hpp>
#include <rota/sizes.hpp>

namespace rota::plugin {

/// Describes those of the workers that have any CPU free.
inline std::vector<WorkerInfo> describe_free(const Pass& pass, const std::vector<Worker>& workers) {
  std::vector<WorkerInfo> all;
  all.reserve(workers.size());
  for (const auto worker : workers) {
    if (const auto info = pass.describe(worker); info.free.cpus_milli > 0) all.push_back(info);
  }
  return all;
}

/// An item is one job in a batch.
struct Item {
  Job* job = nullptr;
  JobInfo info;
  Size size;                ///< A task takes this on each of its nodes.
  std::int64_t tasks = 0;   ///< So many are left to place, but hardly more of a shape than fit.
  bool within_room = true;  ///< The summed free room covers this item and all ahead of it.
};

struct Batch {
  std::vector<Item> items;      ///< They are in the queue's order, and there is at least one.
  std::vector<Worker> workers;  ///< The items have room on no other workers.

  /// Returns whether the items ask for more than is free in sum.
  bool is_contended() const { return !items.back().within_room; }

  /// Starts the tasks of the first priority for which a worker with their inputs has room. Returns
  /// whether any has started.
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

/// Makes the batches of one pass. Priorities share a batch for as long as there is room for them
/// all, so a job competes for room only with its equals. Of many similar shapes, a batch has only
/// as many as could start, and `spare` more to choose from.
class Batches {
 public:
  Batches(Pass& pass, Sizer& sizer, std::int64_t spare)
      : pass_(pass), sizer_(sizer), spare_(spare) {}

  /// Returns the next batch, if there is one. All that fits of the last one must have been started.
  std::optional<Batch> next() {
    if (is_over_) return std::nullopt;
    // A batch that has left jobs out is followed by one with the same priorities, unless it has
    // started nothing.
    if (!has_more_ || free_cpus() == free_cpus_before_) below_ = lowest_;
    auto found = pass_.candidates(below_, spare_);
    if (found.jobs.empty()) return std::nullopt;
    Fronts fronts{is_behind};
    for (Job* job : found.jobs) {
      const auto info = pass_.describe(job);
      fronts.push({.job = job, .info = info, .size = sizer_.of(info)});
    }
    has_more_ = found.has_more;
    workers_ = std::move(found.workers);
    free_cpus_before_ = free_cpus();
    Size room;
    for (const auto& worker : describe_free(pass_, workers_)) room.add(sizer_.of(worker.free), 1);
    is_over_ = !has_more_;
    auto batch = gather(fronts, room);
    batch.workers = workers_;
    lowest_ = batch.items.back().info.priority;
    return batch;
  }

 private:
  static bool is_behind(const Item& one, const Item& other) {
    return order_key_of(one.info) > order_key_of(other.info);
  }
  /// This has the next job of each shape. Here an item's `tasks` counts the tasks of its shape that
  /// are in the batch already.
  using Fronts = std::priority_queue<Item, std::vector<Item>, decltype(&is_behind)>;

  std::int64_t free_cpus() const {
    std::int64_t sum = 0;
    for (const auto worker : workers_) sum += pass_.describe(worker).free.cpus_milli;
    return sum;
  }

  /// Takes jobs in order. It stops before a lower priority that does not fit beside the higher
  /// ones.
  Batch gather(Fronts& fronts, const Size& room) {
    Batch batch;
    auto& items = batch.items;
    items.reserve(fronts.size());
    Size demand;
    for (std::size_t priority_begins = 0; !fronts.empty();) {
      auto item = fronts.top();
      fronts.pop();
      if (!items.empty() && item.info.priority != items.back().info.priority) {
        priority_begins = items.size();
      }
      const auto taken = item.tasks;
      const auto most = item.size.times_in(room) / item.info.nodes + 1;
      item.tasks = std::min(item.info.tasks, most - taken);
      item.within_room =
          room.covers(demand.add(item.size, static_cast<double>(item.tasks * item.info.nodes)));
      if (!item.within_room) is_over_ = false;
      if (!item.within_room && priority_begins > 0) {
        items.resize(priority_begins);
        break;
      }
      items.push_back(item);
      if (Job* next = taken + item.tasks < most ? pass_.next_alike(item.job) : nullptr)
        fronts.push({.job = next,
                     .info = pass_.describe(next),
                     .size = item.size,
                     .tasks = taken + item.tasks});
    }
    return batch;
  }

  Pass& pass_;
  Sizer& sizer_;
  std::int64_t spare_;
  std::int64_t below_ = all;  ///< Only the priorities below this one are left.
  bool is_over_ = false;      ///< The last batch had room for all, so no job is left.
  // These describe the last batch.
  std::int64_t lowest_ = all;
  bool has_more_ = false;
  std::vector<Worker> workers_;
  std::int64_t free_cpus_before_ = 0;
};

}  // namespace rota::plugin
