#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"

namespace rota::sim {

/// Describes the instances of a replay of a tree.
struct Tree {
  struct Instance {
    std::string path = "/";
    std::size_t parent = 0;  ///< This is an index in `instances`.
    Settings settings;
    Shared<JobOptions> job;  ///< A child is this job of its parent. It is null for the root.

    bool is_elastic() const { return job && job->child->elasticity; }
    ChildSize size() const { return job->child_size(); }
  };

  /// The root comes first, and each instance is directly followed by all its descendants.
  std::vector<Instance> instances;

  /// Returns the index after the last descendant of that instance.
  std::size_t end_of_subtree(std::size_t instance) const {
    auto end = instance + 1;
    while (end < instances.size() && instances[end].parent >= instance) ++end;
    return end;
  }
};

/// Holds for each job of a workload the index of the instance to which it is submitted.
using Destinations = std::vector<std::size_t>;

}  // namespace rota::sim
