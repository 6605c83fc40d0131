#include "core/resource/crowded_disks.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

// The end of a staged task makes room, but so may something that Rota cannot see. That is why a
// closed disk also reopens after a time.
constexpr Duration shortest_closure = 1s;
constexpr Duration longest_closure = 1min;
constexpr std::int64_t admitted_for_each_end = 2;
/// With this many tasks to spare, the crowding is over.
constexpr std::int64_t most_admitted = 1000;

}  // namespace

void CrowdedDisks::close(WorkerId worker, Disk& disk, TimePoint now) {
  disk.admits = 0;
  disk.reopens = now + std::max(disk.closed_for, shortest_closure);
  unsent_.push_back({.worker = worker, .is_crowded = true});
}

void CrowdedDisks::admit(WorkerId worker, Disk& disk, std::int64_t tasks) {
  if (disk.admits == 0) unsent_.push_back({.worker = worker, .is_crowded = false});
  disk.admits += tasks;
  disk.reopens = never;
}

bool CrowdedDisks::on_start(WorkerId worker, TimePoint now) {
  const auto found = disks_.find(worker);
  if (found == disks_.end() || found->second.admits == 0) return false;
  auto& disk = found->second;
  --disk.admits;
  if (disk.admits > 0) return false;
  close(worker, disk, now);
  return true;
}

bool CrowdedDisks::on_end(WorkerId worker, DiskProblem problem, TimePoint now) {
  if (problem == DiskProblem::crowded) {
    auto& disk = disks_[worker];
    disk.closed_for = std::clamp(2 * disk.closed_for, shortest_closure, longest_closure);
    disk.has_handed_back = true;
    const bool is_closed_already = disk.reopens != never;
    if (is_closed_already) return false;
    close(worker, disk, now);
    return true;
  }
  if (const auto found = disks_.find(worker); found != disks_.end()) {
    found->second.closed_for = {};
    found->second.has_handed_back = false;
    admit(worker, found->second, admitted_for_each_end);
    if (found->second.admits >= most_admitted) disks_.erase(found);
  }
  return false;
}

void CrowdedDisks::review(TimePoint now, News& news) {
  for (auto& [worker, disk] : disks_) {
    if (disk.reopens > now) continue;
    // A disk that has handed nothing back since it was last opened is no longer crowded.
    admit(worker, disk, std::exchange(disk.has_handed_back, false) ? 1 : most_admitted);
  }
  for (const auto& change : std::exchange(unsent_, {})) news.tell_policy(change);
}

TimePoint CrowdedDisks::next_review() const {
  auto next = unsent_.empty() ? never : TimePoint::min();
  for (const auto& [worker, disk] : disks_) next = std::min(next, disk.reopens);
  return next;
}

void CrowdedDisks::check_invariants() const {
  for (const auto& [worker, disk] : disks_)
    ROTA_ASSERT(disk.admits >= 0 && (disk.admits == 0) == (disk.reopens != never));
}

}  // namespace rota::resource
