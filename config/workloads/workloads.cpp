#include "config/workloads/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/job/job_files.hpp"
#include "config/workloads/gzip.hpp"
#include "config/workloads/job_router.hpp"
#include "config/workloads/programs.hpp"
#include "config/workloads/sacct_export.hpp"
#include "core/model/errors.hpp"

namespace rota::config {
namespace {

/// Returns the instance that a line of a job file goes to. Throws `InputError` if a live instance
/// could not take the job.
std::size_t destination_of(const JobLine& line, const sim::Destinations& earlier,
                           JobRouter& router) {
  const auto& options = *line.job.value().program.options;
  const auto instance =
      line.at ? router.instance_at(*line.at) : router.instance_of_group(options.group);
  if (auto refusal = router.refusal(instance, options); !refusal.empty()) throw InputError(refusal);
  for (const auto& dependency : options.dependencies) {
    const auto other = earlier[raw(dependency.on.job) - 1];
    if (other == instance) continue;
    throw InputError(
        fmt::format("this job goes to {} and depends on one in {}, but a job can wait only for "
                    "those of its own instance",
                    router.path_of(instance), router.path_of(other)));
  }
  return instance;
}

}  // namespace

std::int64_t ReadWorkload::skipped_in_all() const {
  std::int64_t total = 0;
  for (const auto& entry : skipped) total += entry.second;
  return total;
}

ReadWorkload read_workload(Source source, const Hosts& hosts) {
  source = gunzipped(std::move(source));
  source.as_text("a workload is text, plain or gzipped");
  Lines lines{source};
  std::optional<std::string_view> line;
  do {
    line = lines.next();
  } while (line && line->starts_with('#'));
  if (!line) throw InputError(source.name() + " is empty");
  if (line->starts_with('{') || line->starts_with('['))
    return read_replay_file(std::move(source), hosts);
  if (line->starts_with(';')) return read_swf(source, hosts);
  // Some logs have fields of their own after the standard ones, so only the start of a line is
  // judged. The shortest line has nine numbers of one digit.
  constexpr std::size_t shortest_line = 17;
  const auto first_text = line->find_first_not_of("0123456789.-+eE \t");
  if (first_text >= shortest_line && line->find_first_of(" \t") < first_text &&
      !find_sacct_header(source))
    return read_swf(source, hosts);
  if (line->find('|') != std::string_view::npos || find_sacct_header(source))
    return read_sacct(source, hosts);
  lines.fail(line->find("JobID") != std::string_view::npos
                 ? "these columns are not separated by |: export them with `sacct --parsable2`"
                 : "this is not an SWF log, a job file or the output of `sacct --parsable2`");
}

ReadWorkload read_replay_file(Source source, const Hosts& hosts) {
  ReadWorkload result;
  const auto cluster = hosts.chosen();
  if (!cluster) {
    throw InputError(source.name() +
                     " does not say what its jobs run on: add --procs N or --cluster FILE.toml");
  }
  result.workload.workers = *cluster;
  auto& jobs = result.workload.jobs;
  std::size_t position = 0;
  // Lines that shared their options go on sharing them.
  std::map<Shared<JobOptions>, Shared<JobOptions>> made;
  auto router = hosts.tree != nullptr ? std::optional<JobRouter>{*hosts.tree} : std::nullopt;
  Programs programs;
  Warnings about_commands;  // A replay runs no command, so these warnings are dropped.
  for_each_job_line(
      std::move(source), JobFileUse::replay, {}, Submitter::current(), about_commands,
      [&](JobLine& line) {
        ++position;
        if (!line.job) return;
        const auto& read = line.job->program.options;
        if (!line.runtime && read->request.limit == endless)
          throw InputError(
              R"(a replay must know how long this job runs: add "runtime", such as "runtime": "5m")");
        if (router)
          result.destinations.push_back(destination_of(line, result.destinations, *router));
        // A job cannot be submitted before the jobs that it waits for.
        auto submit = line.submit.value_or(Duration{});
        for (const auto& dependency : read->dependencies)
          submit = std::max(submit, jobs[raw(dependency.on.job) - 1].submit);
        auto& replayed = made[read];
        if (!replayed) {
          auto options = *read;
          options.request.grace = {};
          for (auto& dependency : options.dependencies) dependency.is_local = false;
          replayed = share(std::move(options));
        }
        jobs.push_back({.name = std::to_string(position),
                        .submit = submit,
                        .options = replayed,
                        .runtime = line.runtime.value_or(read->request.limit),
                        .program = programs.share(line.job->name, line.job->program.command)});
      });
  if (router) router->add_warnings(result.warnings);
  return result;
}

}  // namespace rota::config
