// Tells the policy and the resource actor which tasks may start.
#include "core/queue/queue.hpp"

namespace rota::queue {

bool Queue::could_exceed_its_limit(const Job& job) const {
  const auto& options = job.options();
  // A staged task frees its CPUs before it ends. A child's workers grow before the queue hears.
  if (options.staging) return true;
  const auto cpus_milli = std::max(cpus_milli_, site_.slice ? site_.slice->all_cpus_milli() : 0);
  return cpus_milli / (options.request.each.cpus_milli * options.request.nodes) >
         options.max_running;
}

TaskSet Queue::unhindered(const Job& job) const {
  if (job.withdrawals > 0) return {};
  // A child's next attempt would replace the records from which the last one's tasks are collected.
  if (job.options().child && wards_.contains(job.id)) return {};
  auto tasks = job.idle - job.flags.held - job.flags.blocked - job.flags.cancelling - job.lent();
  if (job.options().origin) tasks -= unwanted(job);
  for (const auto& commitment : committing_) {
    const auto found = commitment.settling.find(job.id);
    if (found != commitment.settling.end()) tasks -= found->second;
  }
  return tasks;
}

TaskSet Queue::offerable(const Job& job, std::uint32_t most) const {
  const auto out_there = most == 0 ? 0 : job.offered.size() + (job.running + job.lent()).size();
  if (most > 0 && out_there >= most) return {};
  auto tasks = unhindered(job);
  if (awaits_inputs(job)) {
    const auto search = input_searches_.find(job.id);
    tasks = search == input_searches_.end() ? TaskSet{} : tasks & search->second.found;
  }
  return most == 0 ? tasks : tasks.first(most - out_there);
}

void Queue::add_offer(Job& job, TaskSet tasks, Offer& offer, Ready& ready) {
  const auto& options = job.options();
  job.idle -= tasks;
  job.offered += tasks;
  job.ever_offered = true;
  std::optional<Program> program;
  if (!std::exchange(job.introduced, true)) program = job.program;
  if (program && options.size) {
    auto sized = options;
    sized.request = sized_request(job);
    jobs_.set_sized_request(job.id, sized.request);
    program->options = share(std::move(sized));
  }
  const auto& request = options.size ? jobs_.sized().at(job.id).request : options.request;
  const bool may_succeed = options.requeue && !options.takes_input && !options.staging &&
                           options.ranks == 0 && !options.slurm && !request.guess_mem &&
                           !request.guess_disk;
  const bool has_inputs =
      options.staging && !options.staging->inputs.empty() && !options.staging->home.empty();
  // Only with the program, because `-j` can make an offer of each task.
  const auto table = program ? job.program.table : nullptr;
  offer.jobs.push_back({job.id, std::move(program), tasks, jobs_.next_numbers(job.id, tasks)});
  Ready::Job entry{
      job.id,
      options.priority,
      job.arrival(),
      request,
      may_succeed,
      std::move(tasks),
      has_inputs ? share(Program{.options = job.program.options, .table = table}) : nullptr};
  entry.request.stages_files = options.staging != nullptr;
  if (workers_.size() > 1) split_off_retries(entry, offer.jobs.back(), ready);
  if (!entry.tasks.empty()) ready.jobs.push_back(std::move(entry));
}

void Queue::split_off_retries(Ready::Job& entry, const Offer::Job& offered, Ready& ready) const {
  std::map<std::vector<std::string>, TaskSet> by_workers;
  for (const auto& [position, number] : offered.numbers) {
    auto failed_on = jobs_.history({entry.id, position}).failed_on;
    if (!failed_on.empty()) by_workers[std::move(failed_on)].insert(position);
  }
  for (const auto& [workers, tasks] : by_workers) entry.tasks -= tasks;
  // Each group takes a place in the policy's order, so many are joined into a few that avoid more.
  constexpr std::size_t most_groups = 4;
  if (by_workers.size() > most_groups) {
    std::array<std::pair<std::set<std::string>, TaskSet>, most_groups> joined;
    for (const auto& [workers, tasks] : std::exchange(by_workers, {})) {
      auto& [names, group] = joined.at(std::hash<std::string>{}(workers.back()) % most_groups);
      names.insert(workers.back());
      group += tasks;
    }
    for (auto& [names, tasks] : joined) {
      if (!tasks.empty()) by_workers[std::vector(names.begin(), names.end())] = std::move(tasks);
    }
  }
  for (auto& [workers, tasks] : by_workers) {
    auto& retries = ready.jobs.emplace_back(entry);
    retries.tasks = std::move(tasks);
    retries.failed_on = workers;
  }
}

TimePoint Queue::make_offers(Outbox& out) {
  if (!recovered_) return never;
  for (; !delayed_.empty() && delayed_.begin()->first <= now_; delayed_.erase(delayed_.begin())) {
    if (auto* job = jobs_.find(delayed_.begin()->second)) jobs_.stir(*job);
  }
  Offer offer{.retired = std::exchange(retired_, {})};
  Ready ready{.since = now_};
  // A job that was retired and at once retried is introduced again, and must stay.
  std::erase_if(offer.retired, [&](JobId id) { return jobs_.find(id) != nullptr; });
  for (const auto id : jobs_.take_stirred()) {
    auto* job = jobs_.find(id);
    if (job == nullptr) continue;
    job->stirred = false;
    const auto& options = job->options();
    if (options.delay > Duration{} && job->arrival() > now_) {
      delayed_.emplace(job->arrival(), id);
      continue;
    }
    if (awaits_inputs(*job)) look_for_inputs(*job, out);
    const auto share = options.spread ? own_share(*job) : unlimited;
    const bool past_limit = options.max_running > 0 && share == unlimited &&
                            job->flags.portions.empty() && !could_exceed_its_limit(*job);
    if (past_limit) offered_past_limit_.insert(id);
    auto tasks = offerable(*job, past_limit ? 0 : options.max_running);
    if (share != unlimited) {
      const auto here = job->offered.size() + (job->running - job->lent()).size();
      tasks = tasks.first(
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(share - here, 0, UINT32_MAX)));
    }
    if (!tasks.empty()) add_offer(*job, std::move(tasks), offer, ready);
  }
  const auto wake = delayed_.empty() ? never : delayed_.begin()->first;
  if (offer.jobs.empty() && offer.retired.empty()) return wake;
  offer.serial = ready.serial = ready.jobs.empty() ? serial_ : ++serial_;
  // The resource actor hears first, so that no proposal can overtake the offer.
  out.send(Role::resource, std::move(offer));
  if (!ready.jobs.empty()) out.send(Role::policy, std::move(ready));
  return wake;
}

}  // namespace rota::queue
