#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace rota::policy {

struct WorkerView;

/// Counts the events that can overturn what a search has found, so that the work of a pass follows
/// what has changed. There are three kinds:
///
/// - At an *opening*, room may have appeared on one worker.
/// - At a *closing*, room may have been lost for good.
/// - At a *loosening*, a job with `--with` or `--apart` may have become free to start anywhere.
///
/// Invariant: `opened_` has the worker of each of the latest openings, with the newest last.
class RoomChanges {
 public:
  std::uint64_t openings() const { return openings_; }
  std::uint64_t closings() const { return closings_; }
  std::uint64_t loosenings() const { return loosenings_; }

  /// `workers` is the size of the cluster. To look back over more openings than that would cost as
  /// much as to visit every worker, so older ones are forgotten.
  void on_opened(const WorkerView& worker, std::size_t workers) {
    ++openings_;
    if (opened_.size() >= 2 * workers)
      opened_.erase(opened_.begin(), opened_.end() - static_cast<std::ptrdiff_t>(workers));
    opened_.push_back(&worker);
  }
  /// Makes every search start afresh, and forgets all pointers to workers.
  void on_opened_everywhere() {
    opened_.clear();
    ++openings_;
  }
  void on_closed() { ++closings_; }
  void on_loosened() { ++loosenings_; }

  /// Returns the worker of the latest opening, or null if that is not known.
  const WorkerView* latest_opened() const { return opened_.empty() ? nullptr : opened_.back(); }
  const std::vector<const WorkerView*>& recently_opened() const { return opened_; }

  /// Returns true only if it is known that no worker passes the test, among those that have opened
  /// since `openings()` was `then`.
  template <class Test>
  bool none_opened_since(std::uint64_t then, std::size_t workers, Test test) const {
    const auto since = openings_ - then;
    if (then == 0 || since > opened_.size() || since >= workers) return since == 0;
    return std::none_of(opened_.end() - static_cast<std::ptrdiff_t>(since), opened_.end(), test);
  }

 private:
  // These two start at 1, because a stamp of 0 in a `SearchMemo` means that nothing is known.
  std::uint64_t openings_ = 1;
  std::uint64_t closings_ = 1;
  std::uint64_t loosenings_ = 0;
  std::vector<const WorkerView*> opened_;
};

}  // namespace rota::policy
