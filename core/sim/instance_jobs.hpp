#pragma once

#include "core/sim/tree.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Holds what one instance of a tree is given to run.
struct InstanceJobs {
  static constexpr Duration arrival_of_children{-1};

  /// The jobs of the children come first, so the nth child has the id n.
  Workload workload;
  std::vector<std::size_t> children;  ///< These are indices in `Tree::instances`.
  /// The remaining jobs have these indices in the whole workload.
  std::vector<std::size_t> origins;
};

/// Divides a workload among the instances. A job must go where those go that it depends on.
std::vector<InstanceJobs> divide_jobs(const Workload& workload, const Tree& tree,
                                      const Destinations& destinations);

}  // namespace rota::sim
