#include "config/workloads/logged_jobs.hpp"

#include <algorithm>

namespace rota::config {
namespace {

using Classes = std::map<Resources, std::uint32_t>;

std::int64_t share_of(std::int64_t total, std::int64_t nodes) {
  return (total + nodes - 1) / nodes;
}

std::optional<Request> spread(const LoggedJob& job, std::uint32_t nodes, const Classes& classes) {
  const Resources each{share_of(job.cpus * whole, nodes), share_of(job.mem_bytes, nodes),
                       share_of(job.gpus, nodes) * whole};
  std::uint32_t able = 0;
  for (const auto& [capacity, count] : classes) able += capacity.covers(each) ? count : 0;
  return able >= nodes ? std::optional{Request{each, nodes, job.limit, {}}} : std::nullopt;
}

}  // namespace

void add_logged_jobs(std::vector<LoggedJob> jobs, ReadWorkload& result) {
  auto& workload = result.workload;
  Classes classes;
  for (const auto& worker : workload.workers) ++classes[worker.capacity];
  using Key = std::array<std::int64_t, 5>;
  std::map<Key, Shared<JobOptions>> known;
  auto entry = known.end();
  workload.jobs.reserve(jobs.size());
  for (auto& job : jobs) {
    const Key key{job.cpus, job.limit.count(), job.mem_bytes, job.gpus, job.nodes};
    bool is_new = false;
    if (entry == known.end() || entry->first != key)
      std::tie(entry, is_new) = known.try_emplace(key);
    if (is_new) {
      auto request = spread(job, job.nodes, classes);
      // Each node has a CPU of its own.
      const auto most = std::min(std::ssize(workload.workers), job.cpus);
      for (std::uint32_t nodes = 1; !request && nodes <= most; ++nodes)
        request = spread(job, nodes, classes);
      if (request && job.gpus % request->nodes != 0) {
        result.warnings.insert(
            "some jobs' GPUs do not divide evenly among their nodes, and are rounded up on each");
      }
      if (request) entry->second = share(JobOptions{.request = *request});
    }
    if (entry->second) {
      workload.jobs.push_back(
          {std::move(job.name), job.submit, entry->second, std::min(job.runtime, job.limit)});
    } else {
      ++result.skipped["larger than the machine"];
    }
  }
}

}  // namespace rota::config
