// The replay behind `rota sim --tree`.
#pragma once

#include "core/sim/replay.hpp"
#include "core/sim/tree.hpp"

namespace rota::sim {

struct ReplayedTree {
  struct Instance {
    Replayed own;  ///< These are the figures of the instance's own policy, without a schedule.
    /// This is the longest unbroken time in which a task waited that would have fitted into the
    /// instance's share. It is unset if the instance has no share.
    std::optional<Duration> longest_below_share;
    std::int64_t requeued = 0;  ///< So many times, a task was stopped and had to start again.
    bool has_started = false;   ///< The child's job has run.
    TimePoint ended = never;    ///< The child's job ended then, at its time limit.
  };

  Schedule schedule;
  std::vector<Instance> instances;  ///< They are in the order of `Tree::instances`.
};

/// Does what `replay` does, for a tree that is deployed at time 0, before any job arrives. Each
/// instance has its own real machines and the settings that the tree gives it, and each worker is a
/// real `Host`. Messages take no time, so room changes hands within an instant.
ReplayedTree replay_tree(const Workload& workload, const Tree& tree,
                         const Destinations& destinations, const ReplaySetup& setup);

}  // namespace rota::sim
