#include "config/workloads/job_router.hpp"

#include <fmt/core.h>

#include "config/spelling.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

std::string as_full_path(std::string_view path) {
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return (path.starts_with('/') ? "" : "/") + std::string{path};
}

std::string list_of_groups(const std::set<std::string>& groups) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> named;
  for (const auto& group : groups) {
    if (named.size() < most_named) named.push_back(in_quotes(group));
  }
  const auto others = groups.size() - named.size();
  return join(named, ", ") + (others > 0 ? fmt::format(" and {} more", others) : "");
}

}  // namespace

JobRouter::JobRouter(const sim::Tree& tree) : tree_(tree) {
  for (std::size_t index = 0; index < tree.instances.size(); ++index) {
    const auto& instance = tree.instances[index];
    by_path_.emplace(instance.path, index);
    if (instance.job) by_name_.emplace(instance.job->child->name, index);
  }
}

std::size_t JobRouter::instance_at(std::string_view path) const {
  const auto full = as_full_path(path);
  const auto found = by_path_.find(full);
  if (found != by_path_.end() && !path.empty()) return found->second;
  std::vector<std::string> known;
  known.reserve(tree_.instances.size());
  for (const auto& instance : tree_.instances) known.push_back(instance.path);
  throw InputError(R"("at" names no child of the tree: )" +
                   unknown_name("path", path.empty() ? "" : full, known));
}

std::size_t JobRouter::instance_of_group(const std::string& group) {
  if (group.empty()) return 0;
  if (const auto found = by_path_.find(as_full_path(group)); found != by_path_.end())
    return found->second;
  const auto count = by_name_.count(group);
  if (count == 1) return by_name_.find(group)->second;
  (count == 0 ? unknown_groups_ : ambiguous_groups_).insert(group);
  return 0;
}

std::string JobRouter::refusal(std::size_t instance, const JobOptions& options) const {
  const auto& target = tree_.instances[instance];
  if (options.spread && tree_.end_of_subtree(instance) > instance + 1)
    return R"(a replay cannot spread a sweep: give each child its part with "at")";
  if (!target.job || target.size().holds(options.request, target.settings.mem_overcommit_milli()))
    return {};
  return fmt::format("this job needs {}, but {} has {}{}", request_text(options.request),
                     target.path, target.is_elastic() ? "" : "only ", target.size().text());
}

void JobRouter::add_warnings(Warnings& warnings) const {
  if (!unknown_groups_.empty()) {
    warnings.insert("the jobs of these groups go to the root, because no child has their name: " +
                    list_of_groups(unknown_groups_));
  }
  if (!ambiguous_groups_.empty()) {
    warnings.insert(
        "the jobs of these groups go to the root, because several children have their name: " +
        list_of_groups(ambiguous_groups_));
  }
}

}  // namespace rota::config
