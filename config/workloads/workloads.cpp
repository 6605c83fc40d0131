#include "config/workloads/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/gzip.hpp"
#include "config/job_files.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"

namespace rota {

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
  if (line->find('|') != std::string_view::npos || find_sacct_header(source))
    return read_sacct(source, hosts);
  if (line->find_first_not_of("0123456789.-+eE \t") == std::string_view::npos)
    return read_swf(source, hosts);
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
  std::vector<std::size_t> places;  // In `jobs` from 1, by position; 0 for a sweep over nothing.
  const auto resolve = [&](Dependency& dependency, Duration submit) {
    const auto position = raw(dependency.on.job);
    const auto place = position >= 1 && position <= places.size() ? places[position - 1] : 0;
    if (place == 0 || jobs[place - 1].submit > submit) {
      throw InputError(
          fmt::format("cannot wait for job {}: in a replay an id is a position in this file, "
                      "of a job that stands and is submitted before this one",
                      position));
    }
    dependency.on.job = JobId{place};
  };
  std::map<Shared<JobOptions>, Shared<JobOptions>>
      made;  // So that equal lines still share options.
  Warnings about_commands;
  for_each_job_line(std::move(source), {}, Submitter::current(), about_commands, [&](JobLine& line) {
    if (!line.job) {
      places.push_back(0);
      return;
    }
    const auto& read = line.job->program.options;
    if (!line.runtime && read->request.limit == endless)
      throw InputError(
          R"(a replay must know how long this job runs: add "runtime", such as "runtime": "5m")");
    const auto submit = line.submit.value_or(Duration{});
    auto& replayed = made[read];
    if (!replayed || !read->dependencies.empty()) {
      auto options = *read;
      options.request.grace = {};
      for (auto& dependency : options.dependencies) resolve(dependency, submit);
      replayed = share(std::move(options));
    }
    places.push_back(jobs.size() + 1);
    jobs.push_back({std::to_string(places.size()), submit, replayed,
                    line.runtime.value_or(read->request.limit)});
  });
  return result;
}

}  // namespace rota
