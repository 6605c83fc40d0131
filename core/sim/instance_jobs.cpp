#include "core/sim/instance_jobs.hpp"

#include <map>

#include "core/model/assert.hpp"

namespace rota::sim {

std::vector<InstanceJobs> divide_jobs(const Workload& workload, const Tree& tree,
                                      const Destinations& destinations) {
  std::vector<InstanceJobs> parts(tree.instances.size());
  for (std::size_t child = 1; child < tree.instances.size(); ++child) {
    auto& part = parts[tree.instances[child].parent];
    part.children.push_back(child);
    part.workload.jobs.push_back(
        {.submit = InstanceJobs::arrival_of_children, .options = tree.instances[child].job});
  }
  std::vector<JobId> numbers;  // Each job has this number in its part, from 1.
  std::map<Shared<JobOptions>, Shared<JobOptions>> adapted;
  for (std::size_t index = 0; index < workload.jobs.size(); ++index) {
    const auto& job = workload.jobs[index];
    auto& options = adapted[job.options];
    if (!options) {
      auto own = *job.options;
      own.staging = nullptr;  // A replay has no files.
      for (auto& dependency : own.dependencies) {
        const auto other = raw(dependency.on.job) - 1;
        ROTA_ASSERT(destinations[other] == destinations[index]);
        dependency.on.job = numbers[other];
      }
      options = share(std::move(own));
    }
    auto& part = parts[destinations[index]];
    part.origins.push_back(index);
    part.workload.jobs.push_back(
        {.submit = job.submit, .options = options, .program = job.program});
    numbers.push_back(JobId{part.workload.jobs.size()});
  }
  return parts;
}

}  // namespace rota::sim
