#pragma once

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// The waiting jobs of each shape, in order. Only for plugins that ask, since it costs memory.
class ShapeIndex {
 public:
  void insert(Waiting& job) { lines_[job.shape->serial].emplace(job.ticket.rank, &job); }
  void erase(const Waiting& job) {
    const auto line = lines_.find(job.shape->serial);
    line->second.erase(job.ticket.rank);
    if (line->second.empty()) lines_.erase(line);
  }

  std::vector<Waiting*> fronts() const {
    std::vector<Waiting*> all;
    all.reserve(lines_.size());
    for (const auto& [shape, line] : lines_) all.push_back(line.begin()->second);
    return all;
  }
  Waiting* next(const Waiting& job) const {
    const auto line = lines_.find(job.shape->serial);
    if (line == lines_.end()) return nullptr;
    const auto found = line->second.upper_bound(job.ticket.rank);
    return found == line->second.end() ? nullptr : found->second;
  }

 private:
  std::map<std::uint64_t, Order> lines_;  ///< By the shape's serial.
};

}  // namespace rota::policy
