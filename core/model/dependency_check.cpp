#include "core/model/dependency_check.hpp"

#include <fmt/core.h>

#include "core/model/targets.hpp"

namespace rota::inline model {

std::string check_dependency(const JobOptions& options, const Dependency& dependency,
                             const Indices& prerequisite) {
  if (dependency.kind != After::each) {
    return tasks_of(dependency.on, prerequisite) ? "" : no_such_task(dependency.on, prerequisite);
  }
  if (dependency.on.index || !prerequisite.is_array() || !options.indices.is_array()) {
    return fmt::format(
        "--after-each {} pairs the tasks of two sweeps, and one of these is not a sweep: use "
        "--after-ok",
        dependency.on.text());
  }
  if (prerequisite == options.indices) return {};
  for (Position position = 0; position < options.indices.tasks(); ++position) {
    const JobRef counterpart{dependency.on.job, options.indices.index_at(position)};
    if (!tasks_of(counterpart, prerequisite))
      return "--after-each: " + no_such_task(counterpart, prerequisite);
  }
  return {};
}

}  // namespace rota::inline model
