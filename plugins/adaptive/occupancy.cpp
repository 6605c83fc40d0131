#include "occupancy.hpp"

#include <utility>

namespace rota::plugin {
namespace {

/// The tasks that the present pass has started have no ids yet, and are filed under this one.
constexpr Task own_start{};
/// A job's opening is sought on so many more workers than it needs.
constexpr std::int64_t spare_workers = 3;

}  // namespace

void Occupancy::on_started(const TaskInfo& task) {
  const Running running{Memory::Subject::of(task.job), sizer_.of(task.job), task.start};
  for (const auto worker : task.workers) by_worker_[worker].emplace(task.id, running);
}

void Occupancy::on_ended(const TaskInfo& task) {
  for (const auto worker : task.workers) {
    const auto there = by_worker_.find(worker);
    if (there == by_worker_.end()) continue;
    there->second.erase(task.id);
    if (there->second.empty()) by_worker_.erase(there);
  }
}

void Occupancy::on_own_start(const JobInfo& job, const Slot& slot) {
  on_started({.id = own_start, .job = job, .start = slot.start, .workers = slot.workers});
  with_own_starts_.insert(with_own_starts_.end(), slot.workers.begin(), slot.workers.end());
}

void Occupancy::forget_own_starts() {
  on_ended({.id = own_start, .workers = std::exchange(with_own_starts_, {})});
}

double Occupancy::time_left_s(const Running& task, Time now) const {
  const auto age_s = seconds_in(now - task.start);
  const auto total_s = memory_.estimate(task.subject).total_after(age_s);
  return std::max(task.subject.within_limit(total_s) - age_s, 0.0);
}

std::optional<Occupancy::Opening> Occupancy::opening_for(const Pass& pass, Job* job) const {
  const auto info = pass.describe(job);
  const auto need = sizer_.of(info);
  std::multimap<double, std::pair<Worker, Size>> by_time;
  for (const auto worker : pass.closest_workers(job, info.nodes + spare_workers)) {
    std::vector<std::pair<double, const Size*>> ends;
    if (const auto there = by_worker_.find(worker); there != by_worker_.end()) {
      for (const auto& [id, task] : there->second)
        ends.emplace_back(time_left_s(task, pass.now()), &task.size);
    }
    std::ranges::stable_sort(ends, {}, &std::pair<double, const Size*>::first);
    auto free = sizer_.of(pass.describe(worker).free);
    double in_s = 0;
    for (const auto& [left_s, size] : ends) {
      if (free.covers(need) && left_s > in_s) break;
      in_s = left_s;
      free.add(*size, 1);
    }
    if (free.covers(need)) by_time.emplace(in_s, std::pair{worker, free.add(need, -1)});
  }
  Opening opening;
  for (const auto& [in_s, spare] : by_time) {
    opening.in_s = in_s;
    opening.spare.insert(spare);
    if (opening.spare.size() == info.nodes) return opening;
  }
  return std::nullopt;
}

}  // namespace rota::plugin
