// `rota purge`.
#include <fmt/core.h>

#include <set>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/control.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

Purge parse_purge(const Invocation& call) {
  const auto& options = call.options;
  Purge request{.output_only = options.has("output-only"),
                .dry_run = options.has("dry-run"),
                .force = options.has("force")};
  std::set<JobId> jobs;
  for (const auto& target : parse_targets(call.operands)) {
    if (target.index)
      throw InputError(fmt::format("an array is purged as a whole: write {}", raw(target.first)));
    jobs.insert(target.first);
  }
  request.jobs.assign(jobs.begin(), jobs.end());
  if (const auto age = options.get("older-than"))
    request.ended_before = os::wall_now() - config::parse_duration("--older-than", *age);
  if (const auto keep = options.get("keep"))
    request.keep = config::parse_integer("--keep", *keep, 0, unlimited);
  const bool by_rule = options.has("older-than") || options.has("keep") || options.has("all");
  if (by_rule == !request.jobs.empty()) {
    throw InputError(by_rule ? "give ids, or --all, --older-than and --keep, but not both"
                             : "say what to purge: ids, --older-than DURATION, --keep N, or --all");
  }
  return request;
}

}  // namespace

int purge_command(const Invocation& call) {
  const auto request = parse_purge(call);
  const auto total = client::purge(*connect(call.destination()), request);
  if (total.kept > 0)
    warn("kept " + counted(total.kept, "job") + " that unfinished jobs depend on");
  for (const auto& [job, tasks] : total.kept_children) {
    warn(
        fmt::format("kept job {0}, a child whose queue has {1} (`rota --at {0} jobs` lists them): "
                    "--force deletes them",
                    raw(job), counted(tasks, "unfinished task")));
  }
  if (call.json()) {
    print_json(total);
  } else {
    complain(fmt::format("{} {}{} ({})", request.dry_run ? "would purge" : "purged",
                         request.output_only ? "the output of " : "", counted(total.jobs, "job"),
                         counted(total.tasks, "task")));
  }
  return (total.kept > 0 || !total.kept_children.empty()) && !request.jobs.empty() ? 1 : 0;
}

}  // namespace rota::cli
