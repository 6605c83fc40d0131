#include "config/workloads/logged_jobs.hpp"

#include <algorithm>

#include "config/workloads/job_router.hpp"

namespace rota::config {
namespace {

/// Counts the workers of each size.
using WorkerSizes = std::map<Resources, std::uint32_t>;

std::int64_t share_of(std::int64_t total, std::int64_t nodes) {
  return (total + nodes - 1) / nodes;
}

/// Divides the job evenly among that many nodes. Returns nothing if too few workers are large
/// enough.
std::optional<Request> request_on(const LoggedJob& job, std::uint32_t nodes,
                                  const WorkerSizes& sizes) {
  const Resources each{.cpus_milli = share_of(job.cpus * whole, nodes),
                       .mem_bytes = share_of(job.mem_bytes, nodes),
                       .gpus_milli = share_of(job.gpus, nodes) * whole};
  std::uint32_t able = 0;
  for (const auto& [capacity, count] : sizes) able += capacity.covers(each) ? count : 0;
  if (able < nodes) return std::nullopt;
  return Request{.each = each, .nodes = nodes, .limit = job.limit, .grace = Duration{}};
}

}  // namespace

void add_logged_jobs(std::vector<LoggedJob> jobs, const sim::Tree* tree, ReadWorkload& result) {
  auto& workload = result.workload;
  WorkerSizes sizes;
  for (const auto& worker : workload.workers) ++sizes[worker.capacity];
  // Jobs of one size, limit and user share their options, which are null if such a job does not
  // fit.
  using Key = std::pair<std::array<std::int64_t, 5>, std::string>;
  std::map<Key, Shared<JobOptions>> known;
  auto entry = known.end();
  auto router = tree != nullptr ? std::optional<JobRouter>{*tree} : std::nullopt;
  workload.jobs.reserve(jobs.size());
  for (auto& job : jobs) {
    const Key key{{job.cpus, job.limit.count(), job.mem_bytes, job.gpus, job.nodes}, job.user};
    bool is_new = false;
    if (entry == known.end() || entry->first != key)
      std::tie(entry, is_new) = known.try_emplace(key);
    if (is_new) {
      auto request = request_on(job, job.nodes, sizes);
      // A job has no more nodes than CPUs.
      const auto most = std::min(std::ssize(workload.workers), job.cpus);
      for (std::uint32_t nodes = 1; !request && nodes <= most; ++nodes)
        request = request_on(job, nodes, sizes);
      if (request && job.gpus % request->nodes != 0) {
        result.warnings.insert(
            "some jobs' GPUs do not divide evenly among their nodes, and are rounded up on each");
      }
      if (request) entry->second = share(JobOptions{.request = *request, .group = job.user});
    }
    if (!entry->second) {
      ++result.skipped["larger than the machine"];
      continue;
    }
    if (router) {
      const auto instance = router->instance_of_group(job.child);
      if (!router->refusal(instance, *entry->second).empty()) {
        ++result.skipped["larger than their child"];
        continue;
      }
      result.destinations.push_back(instance);
    }
    workload.jobs.push_back({.name = std::move(job.name),
                             .submit = job.submit,
                             .options = entry->second,
                             .runtime = std::min(job.runtime, job.limit),
                             .program = std::move(job.program)});
  }
  if (router) router->add_warnings(result.warnings);
}

}  // namespace rota::config
