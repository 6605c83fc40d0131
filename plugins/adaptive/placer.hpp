#pragma once

#include <unordered_set>

#include "occupancy.hpp"

namespace rota::plugin {

/// Places each task where it is least in the way of wide jobs, which do most of the waiting. It
/// tries the smallest workers first. Then it tries those that run many tasks, because they are far
/// from being empty anyway.
class Placer {
 public:
  /// A placer that is not active leaves the choice to the parameter `placement`.
  Placer(const Occupancy& occupancy, bool is_active)
      : occupancy_(occupancy), is_active_(is_active) {}

  /// Returns a slot that starts now, on none of the barred workers.
  std::optional<Slot> fit_now(Pass& pass, Job* job, std::span<const Worker> barred = {});

 private:
  void find_small_workers(const Pass& pass);

  const Occupancy& occupancy_;
  bool is_active_;
  std::optional<std::uint64_t> revision_;
  std::size_t workers_ = 0;
  std::unordered_set<Worker> small_;  ///< This is empty if all the workers are much alike.
};

}  // namespace rota::plugin
