#pragma once

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Keeps the waiting jobs of each shape in order, for plugins that choose among shapes.
/// Invariant: only shapes that have a job are listed.
class ShapeIndex {
 public:
  void insert(WaitingJob& job) { by_serial_[job.shape->serial].emplace(job.order_key(), &job); }
  void erase(const WaitingJob& job) {
    const auto alike = find_existing(by_serial_, job.shape->serial);
    alike->second.erase(job.order_key());
    if (alike->second.empty()) by_serial_.erase(alike);
  }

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

 private:
  std::map<std::uint64_t, Order> by_serial_;
};

}  // namespace rota::policy
