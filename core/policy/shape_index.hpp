#pragma once

#include "core/policy/size_index.hpp"

namespace rota::policy {

/// Keeps the waiting jobs of each shape in order, for plugins that choose among shapes.
/// Invariant: only shapes that have a job are listed, and `fronts_` has the first job of each.
class ShapeIndex {
 public:
  void insert(WaitingJob& job) {
    auto& alike = by_serial_[job.shape->serial];
    const auto place = alike.emplace_hint(alike.end(), job.order_key(), &job);
    if (place != alike.begin()) return;
    if (alike.size() > 1) fronts_.erase(*std::next(place)->second);
    fronts_.insert(job);
  }
  void erase(const WaitingJob& job) {
    const auto found = find_existing(by_serial_, job.shape->serial);
    auto& alike = found->second;
    const bool was_front = alike.begin()->second == &job;
    if (was_front) fronts_.erase(job);
    alike.erase(job.order_key());
    if (alike.empty()) {
      by_serial_.erase(found);
    } else if (was_front) {
      fronts_.insert(*alike.begin()->second);
    }
  }

  std::size_t shapes() const { return by_serial_.size(); }
  SizeIndex& fronts_by_size() { return fronts_; }
  /// Returns the first job of each shape.
  std::vector<WaitingJob*> fronts() const {
    std::vector<WaitingJob*> all;
    all.reserve(by_serial_.size());
    for (const auto& [serial, alike] : by_serial_) all.push_back(alike.begin()->second);
    return all;
  }
  /// Returns the next job of the same shape, or null. The given job need not wait any more.
  WaitingJob* next(const WaitingJob& job) const {
    const auto alike = by_serial_.find(job.shape->serial);
    if (alike == by_serial_.end()) return nullptr;
    const auto found = alike->second.upper_bound(job.order_key());
    return found == alike->second.end() ? nullptr : found->second;
  }
  /// Counts the jobs, at the cost of a step for each shape.
  std::size_t jobs() const {
    std::size_t count = 0;
    for (const auto& [serial, alike] : by_serial_) count += alike.size();
    return count;
  }
  void check_invariants() const { ROTA_ASSERT(fronts_.jobs() == shapes()); }

 private:
  std::map<std::uint64_t, Order> by_serial_;
  SizeIndex fronts_;
};

}  // namespace rota::policy
