#include "gathering.hpp"

namespace rota::plugin {

Gathering::Gathering(const Pass& pass, Job* job, std::int64_t tasks) {
  const auto info = pass.describe(job);
  group_ = info.group;
  need_ = sizer_.of(info);
  std::unordered_map<Worker, Size> own;
  for (const auto& task : pass.running()) {
    if (task.job.group != group_) continue;
    for (const auto worker : task.workers) own[worker].add(sizer_.of(task.job), 1);
  }
  for (const auto worker : pass.closest_workers(job, all)) {
    if (std::ssize(workers_) == tasks * info.nodes) break;
    if (sizer_.of(pass.describe(worker).capacity).add(own[worker], -1).covers(need_))
      workers_.insert(worker);
  }
}

std::optional<Slot> Gathering::fit_now(Pass& pass, Job* job) {
  const auto info = pass.describe(job);
  if (withheld_.contains(info.shape)) return std::nullopt;
  const auto size = sizer_.of(info);
  auto slot = pass.fit_now_among(job, [&](Worker worker) {
    if (!workers_.contains(worker)) return true;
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
