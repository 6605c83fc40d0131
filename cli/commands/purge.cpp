// `rota purge`.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/control.hpp"
#include "client/task_rows.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

Purge parse_purge(const Invocation& call, bool has_selector) {
  const auto& options = call.options;
  Purge request{.output_only = options.has("output-only"),
                .dry_run = options.has("dry-run"),
                .force = options.has("force")};
  if (const auto age = options.get("older-than"))
    request.ended_before = os::wall_now() - config::parse_duration("--older-than", *age);
  if (const auto keep = options.get("keep"))
    request.keep = config::parse_integer("--keep", *keep, 0, unlimited);
  const bool by_rule = options.has("older-than") || options.has("keep") || options.has("all");
  if (by_rule == has_selector) {
    throw InputError(
        by_rule ? "give ids and filters, or --all, --older-than and --keep, but not both"
                : "say what to purge: ids, --name GLOB, --older-than DURATION, --keep N, or --all");
  }
  return request;
}

/// Returns the jobs that the selector names, or the ended ones among those that it matches. A
/// sweep matches a state only if `rota jobs` shows it in that state.
std::vector<JobId> jobs_to_purge(client::Client& client, const client::Selector& selector) {
  const bool is_exact = selector.names_each_job() && selector.states.empty();
  std::set<JobId> jobs;
  for (const auto& chosen : client::choose_jobs(client, selector)) {
    const auto id = chosen.job.id.job;
    if (chosen.target().positions)
      throw InputError(fmt::format("an array is purged as a whole: write {}", raw(id)));
    const auto state = client::state_of(chosen.job);
    if (is_exact || (has_ended(state) &&
                     (selector.states.empty() || std::ranges::count(selector.states, state) > 0)))
      jobs.insert(id);
  }
  if (jobs.empty()) throw Error("no ended job matches " + selector.text);
  return {jobs.begin(), jobs.end()};
}

}  // namespace

int purge_command(const Invocation& call) {
  const auto selector = parse_selector(call.operands, call.options);
  // Beside `--older-than`, it would be too easy to remove the newest jobs by mistake.
  if (selector.since && selector.ids.empty() && selector.names.empty() && selector.groups.empty() &&
      selector.states.empty()) {
    throw InputError(
        "--since alone would purge the newest jobs: for the oldest give --older-than, or else add "
        "--name '*'");
  }
  auto request = parse_purge(call, !selector.empty());
  const auto client = connect(call.destination());
  if (!selector.empty()) request.jobs = jobs_to_purge(*client, selector);
  const auto total = client::purge(*client, request);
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
