#include "core/resource/crowded_disks.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

/// The end of a staged task makes room, but so may something that Rota cannot see.
constexpr Duration first_crowded_interval = 1s;
constexpr Duration longest_crowded_interval = 1min;
constexpr std::int64_t admitted_for_each_end = 2;
/// With this many tasks to spare, the crowding is over.
constexpr std::int64_t most_admitted = 1000;

}  // namespace

void CrowdedDisks::close(WorkerId worker, Disk& disk, TimePoint now) {
  disk.admits = 0;
  disk.reopens = now + std::max(disk.interval, first_crowded_interval);
  news_.push_back({worker, true});
}

void CrowdedDisks::admit(WorkerId worker, Disk& disk, std::int64_t tasks) {
  if (disk.admits == 0) news_.push_back({worker, false});
  disk.admits += tasks;
  disk.reopens = never;
}

bool CrowdedDisks::on_start(WorkerId worker, TimePoint now) {
  const auto found = disks_.find(worker);
  if (found == disks_.end() || found->second.admits == 0 || --found->second.admits > 0)
    return false;
  close(worker, found->second, now);
  return true;
}

bool CrowdedDisks::on_end(WorkerId worker, DiskTrouble trouble, TimePoint now) {
  if (trouble == DiskTrouble::crowded) {
    auto& disk = disks_[worker];
    disk.interval = std::clamp(2 * disk.interval, first_crowded_interval, longest_crowded_interval);
    disk.has_handed_back = true;
    if (disk.reopens != never) return false;
    close(worker, disk, now);
    return true;
  }
  if (const auto found = disks_.find(worker); found != disks_.end()) {
    found->second.interval = {};
    found->second.has_handed_back = false;
    admit(worker, found->second, admitted_for_each_end);
    if (found->second.admits >= most_admitted) disks_.erase(found);
  }
  return false;
}

void CrowdedDisks::review(TimePoint now, Changes& changes) {
  for (auto& [worker, disk] : disks_) {
    if (disk.reopens > now) continue;
    // A disk that has handed nothing back since it was last opened is no longer crowded.
    admit(worker, disk, std::exchange(disk.has_handed_back, false) ? 1 : most_admitted);
  }
  for (const auto& news : std::exchange(news_, {})) changes.events.emplace_back(news);
}

TimePoint CrowdedDisks::next_review() const {
  auto next = news_.empty() ? never : TimePoint::min();
  for (const auto& [worker, disk] : disks_) next = std::min(next, disk.reopens);
  return next;
}

}  // namespace rota::resource
