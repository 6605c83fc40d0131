#include "gathering.hpp"

namespace rota::plugin {
namespace {

Time end_of(Time start, Duration limit) {
  return limit < Time::max() - start ? start + limit : Time::max();
}

}  // namespace

Gathering::Gathering(const Pass& pass, Job* job, std::int64_t tasks) {
  const auto info = pass.describe(job);
  group_ = info.group;
  need_ = sizer_.of(info);
  std::unordered_map<Worker, std::multimap<Time, Size>> others;
  std::unordered_map<Worker, Size> own;
  for (const auto& task : pass.running()) {
    const auto size = sizer_.of(task.job);
    for (const auto worker : task.workers) {
      if (task.job.group == group_) {
        own[worker].add(size, 1);
      } else {
        others[worker].emplace(end_of(task.start, task.job.limit), size);
      }
    }
  }
  for (const auto worker : pass.closest_workers(job, all)) {
    if (std::ssize(due_) == tasks * info.nodes) break;
    auto room = sizer_.of(pass.describe(worker).capacity).add(own[worker], -1);
    if (!room.covers(need_)) continue;
    // The tasks that end last may stay, for as long as they leave enough.
    auto last = others[worker].rbegin();
    while (last != others[worker].rend() && room.add(last->second, -1).covers(need_)) ++last;
    due_.emplace(worker, last != others[worker].rend() ? last->first : pass.now());
  }
}

std::optional<Slot> Gathering::fit_now(Pass& pass, Job* job) {
  const auto info = pass.describe(job);
  if (withheld_.contains(info.shape)) return std::nullopt;
  const auto size = sizer_.of(info);
  auto slot = pass.fit_now_among(job, [&](Worker worker) {
    const auto due = due_.find(worker);
    if (due == due_.end() ||
        (info.limit != no_limit && end_of(pass.now(), info.limit) <= due->second))
      return true;
    const auto free = sizer_.of(pass.describe(worker).free);
    for (std::size_t kind = 0; kind < Size::kinds; ++kind) {
      if (size[kind] > 0 && free[kind] - size[kind] < need_[kind]) return false;
    }
    return true;
  });
  if (slot) return slot;
  withheld_.insert(info.shape);
  pass.withhold(job, "room is being gathered for group " + group_ + ", which is below its share");
  return std::nullopt;
}

}  // namespace rota::plugin
