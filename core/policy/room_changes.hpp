#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/policy/worker_view.hpp"

namespace rota::policy {

/// Counts the events that can overturn what a search has found, so that the work of a pass follows
/// what has changed. There are three kinds:
///
/// - At an *opening*, room may have appeared on one worker.
/// - At a *closing*, room may have been lost for good.
/// - At a *loosening*, a job with `--with` or `--apart` may have become free to start anywhere.
///
/// Invariant: `log_` has the latest opening of each worker, with the newest last.
class RoomChanges {
 public:
  std::uint64_t openings() const { return openings_; }
  std::uint64_t closings() const { return closings_; }
  std::uint64_t loosenings() const { return loosenings_; }

  /// `workers` is the size of the cluster, to which the length of the log is kept in proportion.
  void on_opened(WorkerView& worker, std::size_t workers) {
    worker.opened_at = ++openings_;
    if (latest_opened() == &worker) log_.pop_back();
    if (log_.size() >= 2 * workers)
      std::erase_if(log_, [](const Opening& one) { return !one.is_latest(); });
    log_.push_back({.number = openings_, .worker = &worker});
  }
  /// Notes that the list of workers has changed, so that no scan goes on from where it stopped.
  void on_list_changed() { ++openings_; }
  void forget(const WorkerView& worker) {
    std::erase_if(log_, [&](const Opening& one) { return one.worker == &worker; });
  }
  void on_closed() { ++closings_; }
  void on_loosened() { ++loosenings_; }

  /// Returns the worker of the latest opening, or null if there is none.
  const WorkerView* latest_opened() const { return log_.empty() ? nullptr : log_.back().worker; }
  /// Says whether it is known that at most so many workers have opened since `openings()` was
  /// `then`.
  bool have_few_opened_since(std::uint64_t then, std::size_t most) const {
    return then > 0 && (log_.size() <= most || log_[log_.size() - most - 1].number <= then);
  }
  /// Tests each worker that has opened since `openings()` was `then`, until one passes.
  template <class Test>
  bool any_opened_since(std::uint64_t then, Test test) const {
    for (auto one = log_.rbegin(); one != log_.rend() && one->number > then; ++one) {
      if (one->is_latest() && test(*one->worker)) return true;
    }
    return false;
  }
  template <class Visitor>
  void for_each_opened_since(std::uint64_t then, Visitor visit) const {
    any_opened_since(then, [&](const WorkerView& worker) {
      visit(worker);
      return false;
    });
  }

 private:
  struct Opening {
    std::uint64_t number = 0;
    const WorkerView* worker = nullptr;

    bool is_latest() const { return worker->opened_at == number; }
  };

  // These two start at 1, because a stamp of 0 in a `SearchMemo` means that nothing is known.
  std::uint64_t openings_ = 1;
  std::uint64_t closings_ = 1;
  std::uint64_t loosenings_ = 0;
  std::vector<Opening> log_;
};

}  // namespace rota::policy
