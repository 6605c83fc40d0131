#include "core/queue/offers.hpp"

#include <algorithm>
#include <array>

#include "core/model/option_rules.hpp"

namespace rota::queue {
namespace {

/// Maps a list of workers to the tasks that are to avoid them.
using RetryGroups = std::map<std::vector<std::string>, TaskSet>;

/// Each group takes a place in the policy's order, so there must not be many.
constexpr std::size_t most_retry_groups = 4;

/// Joins many groups into a few. Each task still avoids the worker on which it failed last.
RetryGroups join_retry_groups(const RetryGroups& groups) {
  std::array<std::pair<std::set<std::string>, TaskSet>, most_retry_groups> buckets;
  for (const auto& [workers, tasks] : groups) {
    auto& [names, bucket] = buckets.at(std::hash<std::string>{}(workers.back()) % buckets.size());
    names.insert(workers.back());
    bucket += tasks;
  }
  RetryGroups joined;
  for (auto& [names, tasks] : buckets) {
    if (!tasks.empty()) joined[std::vector(names.begin(), names.end())] = std::move(tasks);
  }
  return joined;
}

/// Takes the tasks that have another size out of the entry, and returns entries of their own.
std::vector<Ready::Job> split_off_resized(Ready::Job& entry, const Amendments* amendments) {
  std::vector<Ready::Job> entries;
  if (amendments == nullptr) return entries;
  auto sizes = split_by_size(std::exchange(entry.tasks, {}), entry.request, amendments);
  for (auto& [request, tasks] : std::span{sizes}.subspan(1)) {
    auto& resized = entries.emplace_back(entry);
    resized.request = std::move(request);
    resized.tasks = std::move(tasks);
    resized.is_resized = true;
  }
  entry.tasks = std::move(sizes.front().tasks);
  return entries;
}

}  // namespace

TimePoint Offers::make(TimePoint now, Outbox& out) {
  if (!phase_.has_recovered()) return never;
  mark_arrivals_offerable(now);
  Offer offer{.retired = std::exchange(retired_, {})};
  Ready ready{.since = now};
  // A job that was retried just after it left memory is back, and its program must stay.
  std::erase_if(offer.retired, [&](JobId id) { return jobs_.find(id) != nullptr; });
  for (const auto id : jobs_.take_offerable()) {
    auto* job = jobs_.find(id);
    if (job == nullptr) continue;
    job->is_marked_offerable = false;
    if (job->options().delay > Duration{} && job->arrival() > now) {
      delayed_.emplace(job->arrival(), id);
      continue;
    }
    auto tasks = choose_tasks(*job, now, out);
    if (!tasks.empty()) add_offer(*job, std::move(tasks), offer, ready);
  }
  if (!offer.jobs.empty() || !offer.retired.empty()) {
    offer.serial = ready.jobs.empty() ? withdrawals_.latest_serial() : withdrawals_.take_serial();
    ready.serial = offer.serial;
    // The resource actor hears first, so that no proposal can overtake the offer.
    out.send(Role::resource, std::move(offer));
    if (!ready.jobs.empty()) out.send(Role::policy, std::move(ready));
  }
  return delayed_.empty() ? never : delayed_.begin()->first;
}

void Offers::mark_arrivals_offerable(TimePoint now) {
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    if (auto* job = jobs_.find(delayed_.begin()->second)) jobs_.mark_offerable(*job);
    delayed_.erase(delayed_.begin());
  }
}

TaskSet Offers::choose_tasks(const jobs::Job& job, TimePoint now, Outbox& out) {
  const auto& options = job.options();
  const auto withheld = tree_.withheld(job);
  readiness_.look_for_inputs(job, withheld, out);
  const auto own_share = options.spread ? tree_.spreader().own_share(job, now) : unlimited;
  const bool may_pass_limit = options.max_running > 0 && own_share == unlimited &&
                              job.flags.portions.empty() && !could_exceed_its_limit(job);
  if (may_pass_limit) offered_past_limit_.insert(job.id);
  auto tasks = readiness_.ready_tasks(job, may_pass_limit ? 0 : options.max_running, withheld);
  if (own_share == unlimited) return tasks;
  const auto here = job.offered.size() + (job.running - job.in_children()).size();
  return tasks.first(
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(own_share - here, 0, UINT32_MAX)));
}

bool Offers::could_exceed_its_limit(const jobs::Job& job) const {
  const auto& options = job.options();
  if (options.staging) return true;  // A staged task frees its CPUs before it ends.
  if (tree_.site().is_elastic()) return true;
  if (options.amendments) return true;  // Some tasks may be smaller than the job's own size.
  // In a child, the workers grow to a new slice before the queue hears of that.
  const auto& size = tree_.site().size;
  const auto cpus_milli =
      std::max(workers_.all_cpus_milli(), size ? size->request.all_cpus_milli() : 0);
  return cpus_milli / options.request.all_cpus_milli() > options.max_running;
}

void Offers::add_offer(jobs::Job& job, TaskSet tasks, Offer& offer, Ready& ready) {
  const auto& options = job.options();
  job.idle -= tasks;
  job.offered += tasks;
  job.was_ever_offered = true;
  std::optional<Program> program;
  if (!std::exchange(job.is_program_sent, true)) program = job.program;
  if (program && options.size) {
    auto sized = options;
    sized.request = sizer_.request_of(job);
    jobs_.set_offered_request(job.id, sized.request);
    program->options = share(std::move(sized));
  }
  auto request =
      options.size ? existing(jobs_.sized_jobs(), job.id).offered_request : options.request;
  // An elastic instance has only the memory that it asks for, also on behalf of a fixed child.
  if (options.child && !options.child->elasticity && request.each.mem_bytes == 0 &&
      tree_.site().is_elastic()) {
    request.each.mem_bytes = jobs::Categories::smallest.mem_bytes;
    request.guess_mem = true;
    auto guessed = options;
    guessed.request = request;
    if (program) program->options = share(std::move(guessed));
  }
  const bool has_inputs =
      options.staging && !options.staging->inputs.empty() && !options.staging->home.empty();
  // The table goes only with the program, because `-j` can make a separate offer of each task.
  const auto table = program ? job.program.table : nullptr;
  auto facts = program ? job.facts : nullptr;
  offer.jobs.push_back({.id = job.id,
                        .program = std::move(program),
                        .tasks = tasks,
                        .numbers = jobs_.next_attempt_numbers(job.id, tasks),
                        .facts = std::move(facts)});
  Ready::Job entry{.id = job.id,
                   .priority = options.priority,
                   .submitted = job.arrival(),
                   .request = request,
                   .may_be_successor = may_be_successor(options, request),
                   .tasks = std::move(tasks),
                   .facts = job.facts};
  if (has_inputs) entry.inputs = share(Program{.options = job.program.options, .table = table});
  entry.request.stages_files = options.staging != nullptr;
  const auto add_entry = [&](Ready::Job& one) {
    if (workers_.all().size() > 1) split_off_retries(one, offer.jobs.back(), ready);
    if (!one.tasks.empty()) ready.jobs.push_back(std::move(one));
  };
  for (auto& resized : split_off_resized(entry, options.amendments.get())) add_entry(resized);
  add_entry(entry);
}

void Offers::split_off_retries(Ready::Job& entry, const Offer::Job& offered, Ready& ready) const {
  RetryGroups groups;
  for (const auto& [position, number] : offered.numbers) {
    if (!entry.tasks.contains(position)) continue;
    auto failed_on = jobs_.history({entry.id, position}).failed_on;
    if (!failed_on.empty()) groups[std::move(failed_on)].insert(position);
  }
  for (const auto& [workers, tasks] : groups) entry.tasks -= tasks;
  if (groups.size() > most_retry_groups) groups = join_retry_groups(groups);
  for (auto& [workers, tasks] : groups) {
    auto& retries = ready.jobs.emplace_back(entry);
    retries.tasks = std::move(tasks);
    retries.failed_on = workers;
  }
}

void Offers::restore_limits(Outbox& out) {
  jobs::Withdrawal withdrawal;
  std::erase_if(offered_past_limit_, [&](JobId id) {
    auto& job = jobs_.at(id);
    if (!could_exceed_its_limit(job)) return false;
    withdrawal.take_back_offered(job);
    return true;
  });
  withdrawals_.send(std::move(withdrawal), out);
}

void Offers::retire(const std::vector<JobId>& ids) {
  retired_.insert(retired_.end(), ids.begin(), ids.end());
}

void Offers::check_invariants() const {
  for (const auto id : offered_past_limit_) ROTA_ASSERT(jobs_.at(id).options().max_running > 0);
  for (const auto& [id, job] : jobs_.all()) {
    if (job.offered.empty()) continue;
    ROTA_ASSERT(job.was_ever_offered && job.is_program_sent);
    const auto limit = job.options().max_running;
    ROTA_ASSERT(limit == 0 || job.offered.size() <= limit || offered_past_limit_.contains(id));
  }
}

}  // namespace rota::queue
