#pragma once

#include <map>
#include <set>

#include "config/job/job_options.hpp"
#include "core/sim/tree.hpp"

namespace rota::config {

/// Finds the instance of a tree to which a job of a workload goes. It returns indices in
/// `Tree::instances`.
class JobRouter {
 public:
  explicit JobRouter(const sim::Tree& tree);

  /// The first `/` of the path is optional. Throws `InputError` if there is no such instance.
  std::size_t instance_at(std::string_view path) const;
  /// Returns the child that has this path, or else the only one that has this name, or else the
  /// root.
  std::size_t instance_of_group(const std::string& group);
  /// Returns why the instance would refuse such a job, or an empty text if it would not.
  std::string refusal(std::size_t instance, const JobOptions& options) const;
  const std::string& path_of(std::size_t instance) const { return tree_.instances[instance].path; }

  /// Names the groups whose jobs went to the root.
  void add_warnings(Warnings& warnings) const;

 private:
  const sim::Tree& tree_;
  std::map<std::string, std::size_t> by_path_;
  std::multimap<std::string, std::size_t> by_name_;
  std::set<std::string> unknown_groups_;
  std::set<std::string> ambiguous_groups_;
};

}  // namespace rota::config
