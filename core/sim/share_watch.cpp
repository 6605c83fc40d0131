#include "core/sim/share_watch.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::sim {
namespace {

/// A task must need something that the share names. Beyond that, it may have any CPUs and memory
/// that the share does not name, but no GPUs.
bool fits_into_share(const Amounts& task, const Amounts& used, const Amounts& share) {
  bool needs_the_share = false;
  for (const auto kind : amount_kinds) {
    if (task.*kind == 0 || (share.*kind == 0 && kind != &Amounts::gpus_milli)) continue;
    if (used.*kind + task.*kind > share.*kind) return false;
    needs_the_share = true;
  }
  return needs_the_share;
}

}  // namespace

ShareWatch::ShareWatch(const Tree& tree, const std::vector<WorkerInfo>& workers)
    : tree_(tree), workers_(workers), states_(tree.instances.size()) {
  for (auto& worker : workers_) worker.labels["name"] = worker.name;
  for (std::size_t index = 0; index < states_.size(); ++index) {
    const auto& instance = tree.instances[index];
    if (instance.is_elastic()) states_[instance.parent].elastic_children.push_back(index);
  }
}

bool ShareWatch::could_run(std::size_t instance, const Request& request) const {
  const auto overcommit = tree_.instances[instance].settings.mem_overcommit_milli();
  // A task runs on a lease of each child on its path, so their placement options apply too.
  Rules rules{.require = request.rules->require, .tolerate = request.rules->tolerate};
  for (; instance > 0; instance = tree_.instances[instance].parent) {
    const auto& of_child = *tree_.instances[instance].job->request.rules;
    std::ranges::copy(of_child.require, std::back_inserter(rules.require));
    std::ranges::copy(of_child.tolerate, std::back_inserter(rules.tolerate));
  }
  std::uint32_t able = 0;
  return std::ranges::any_of(workers_, [&](const WorkerInfo& worker) {
    return request.suits(worker.capacity.overcommitted(overcommit)) &&
           rules.admits(worker.labels, worker.taints) && ++able == request.nodes;
  });
}

void ShareWatch::on_ready(std::size_t instance, JobId job, const TaskSet& tasks,
                          const Request& request) {
  auto& state = states_[instance];
  if (state.is_closed || !could_run(instance, request)) return;
  const auto [entry, is_new] = state.jobs.try_emplace(job);
  entry->second.tasks += tasks;
  if (!is_new) return;
  const auto size = Amounts::of(request);
  entry->second.size = {size.cpus_milli, size.mem_bytes, size.gpus_milli};
  ++state.sizes[entry->second.size];
  ++waiting_jobs_;
  change(instance, {}, 1);
}

void ShareWatch::on_withdrawn(std::size_t instance, JobId job, const TaskSet& tasks) {
  auto& state = states_[instance];
  const auto found = state.jobs.find(job);
  if (found == state.jobs.end()) return;
  found->second.tasks -= tasks;
  if (!found->second.tasks.empty()) return;
  if (--existing(state.sizes, found->second.size) == 0) state.sizes.erase(found->second.size);
  state.jobs.erase(found);
  --waiting_jobs_;
  change(instance, {}, 1);
}

void ShareWatch::on_started(std::size_t instance, const Attempt& attempt) {
  on_withdrawn(instance, attempt.task.job, TaskSet::of(attempt.task.position));
  const auto size = Amounts::of(attempt.request);
  if (states_[instance].running.emplace(attempt.id, size).second) change(instance, size, 1);
}

void ShareWatch::on_ended(std::size_t instance, AttemptId attempt) {
  if (const auto node = states_[instance].running.extract(attempt))
    change(instance, node.mapped(), -1);
}

void ShareWatch::on_closed(std::size_t instance) {
  auto& state = states_[instance];
  state.is_closed = true;
  waiting_jobs_ -= std::ssize(std::exchange(state.jobs, {}));
  state.sizes.clear();
  change(instance, {}, 1);
}

void ShareWatch::change(std::size_t instance, const Amounts& used, std::int64_t sign) {
  for (; tree_.instances[instance].is_elastic(); instance = tree_.instances[instance].parent) {
    states_[instance].used.add(used, sign);
    changed_.insert(instance);
  }
}

std::vector<Amounts> ShareWatch::waiting_sizes(std::size_t instance) const {
  const auto& state = states_[instance];
  std::vector<Amounts> sizes;
  sizes.reserve(state.sizes.size());
  for (const auto& [size, count] : state.sizes) sizes.push_back({size[0], size[1], size[2]});
  for (const auto child : state.elastic_children)
    std::ranges::copy(waiting_sizes(child), std::back_inserter(sizes));
  auto left = tree_.instances[instance].job->child->elasticity->limit;
  left.add(state.used, -1);
  std::erase_if(sizes, [&](const Amounts& size) { return !left.covers(size); });
  return sizes;
}

bool ShareWatch::is_below_share(std::size_t instance) const {
  const auto& share = tree_.instances[instance].job->child->elasticity->share;
  return std::ranges::any_of(waiting_sizes(instance), [&](const Amounts& task) {
    return fits_into_share(task, states_[instance].used, share);
  });
}

void ShareWatch::review(TimePoint now) {
  for (const auto instance : std::exchange(changed_, {})) {
    auto& state = states_[instance];
    state.longest = longest_below_share(instance, now).value_or(Duration{});
    state.below_since = is_below_share(instance) ? std::min(state.below_since, now) : never;
  }
}

std::optional<Duration> ShareWatch::longest_below_share(std::size_t instance, TimePoint now) const {
  const auto& child = tree_.instances[instance];
  if (!child.is_elastic() || child.job->child->elasticity->share == Amounts{}) return std::nullopt;
  const auto& state = states_[instance];
  return std::max(state.longest, now - std::min(state.below_since, now));
}

}  // namespace rota::sim
