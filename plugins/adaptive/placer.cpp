#include "placer.hpp"

namespace rota::plugin {

// A worker is small if its dominant share is less than one and a half times the least.
void Placer::find_small_workers(const Pass& pass) {
  revision_ = pass.workers_revision();
  const Sizer sizer;
  auto all = sizer.of(pass.capacity());
  all[Size::disk] = 0;  // Free disk differs on all machines, and seldom decides anything.
  std::multimap<double, Worker> by_share;
  for (const auto& worker : pass.workers())
    by_share.emplace(sizer.of(worker.capacity).share_of(all), worker.id);
  workers_ = by_share.size();
  small_.clear();
  for (const auto& [share, worker] : by_share) {
    if (share < 1.5 * by_share.begin()->first) small_.insert(worker);
  }
  if (small_.size() == workers_) small_.clear();
}

std::optional<Slot> Placer::fit_now(Pass& pass, Job* job, std::span<const Worker> barred) {
  if (revision_ != pass.workers_revision()) find_small_workers(pass);
  const auto fit_among = [&](auto is_wanted) {
    return pass.fit_now_among(job, [&](Worker worker) {
      return is_wanted(worker) && std::ranges::count(barred, worker) == 0;
    });
  };
  auto anywhere = barred.empty() ? pass.fit_now(job) : fit_among([](Worker) { return true; });
  if (!anywhere || !is_active_ || workers_ < 2) return anywhere;
  // The job's preferences, and the inputs that a worker holds, count for more.
  if (pass.preference(job, anywhere->workers.front()) > 0 || pass.fit_near_inputs(job))
    return anywhere;
  if (!small_.empty()) {
    if (auto slot = fit_among([&](Worker worker) { return small_.contains(worker); })) return slot;
  }
  for (const std::size_t tasks : {8U, 4U, 2U}) {
    if (auto slot = fit_among([&](Worker worker) { return occupancy_.tasks_on(worker) >= tasks; }))
      return slot;
  }
  return anywhere;
}

}  // namespace rota::plugin
