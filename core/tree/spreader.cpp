#include "core/tree/spreader.hpp"

#include <algorithm>

namespace rota::tree {
namespace {

/// A child that has not started a task in this time is taken to have no room for it.
constexpr Duration start_patience = std::chrono::milliseconds{200};

}  // namespace

TasksOfOneSize Spreader::size_to_spread(const jobs::Job& job) const {
  const auto& options = job.options();
  if (!options.amendments) return {options.request, job.all_tasks()};
  auto sizes = split_by_size(job.waiting() - job.in_children() - job.flags.held - job.flags.blocked,
                             options.request, options.amendments.get());
  const auto can_be_spread = [&](const TasksOfOneSize& size) {
    return !size.tasks.empty() && has_child_for(size.request, job.id, last_round_);
  };
  const auto first = std::ranges::find_if(sizes, can_be_spread);
  if (first != sizes.end()) return std::move(*first);
  return std::move(sizes.front().tasks.empty() ? sizes.back() : sizes.front());
}

bool Spreader::take_reason_for_round(TimePoint now) {
  const bool was_asked = std::exchange(must_reconsider_, false);
  const bool has_withdrawn =
      std::exchange(withdrawals_seen_, withdrawals_.revision()) != withdrawals_.revision();
  const bool is_due = now >= next_round_;
  const auto is_spread = [&](JobId id) { return jobs_.spread_jobs().contains(id); };
  return was_asked || has_withdrawn || is_due ||
         std::ranges::any_of(jobs_.offerable(), is_spread) || portions_.are_any_ready_to_send();
}

std::vector<jobs::Job*> Spreader::jobs_by_priority() {
  std::vector<jobs::Job*> unfinished;
  for (const auto& [id, name] : jobs_.spread_jobs()) {
    if (id >= commits_.first_job_of_open_batch()) break;  // Such a job may yet be retracted.
    auto& job = jobs_.at(id);
    if (!job.is_finished()) unfinished.push_back(&job);
  }
  std::ranges::stable_sort(unfinished, std::greater{},
                           [](const jobs::Job* job) { return job->options().priority; });
  return unfinished;
}

Spreader::FreeCpus Spreader::cpus_of_children() const {
  FreeCpus cpus;
  if (!phase_.has_recovered() || phase_.is_stopping()) return cpus;
  for (const auto& [id, child] : children_.all()) {
    if (!child.is_at_work() || !jobs_.at(id).flags.cancelling.empty()) continue;
    const auto terms = children_.size_of(id).elasticity;
    cpus[id] = terms
                   ? std::min(terms->limit.cpus_milli,
                              std::max({workers_.all_cpus_milli(), terms->share.cpus_milli, whole}))
                   : children_.usable_by(child).all_cpus_milli();
  }
  return cpus;
}

TimePoint Spreader::advance(TimePoint now, Outbox& out) {
  if (!take_reason_for_round(now)) return next_round_;
  last_round_ = now;
  const auto spread_jobs = jobs_by_priority();
  const auto all_cpus = cpus_of_children();
  auto free_cpus = all_cpus;
  for (auto* job : spread_jobs) {
    const auto request = size_to_spread(*job).request;
    // Such a portion would wait for a child to end, and hold up the jobs behind it meanwhile.
    parent_.set_unplaceable(job->id, job->options().origin && !children_.all().empty() &&
                                         !parent_.site().is_elastic() &&
                                         !has_child_for(request, job->id, now) &&
                                         spare_slots(request) == 0);
    // Too many tasks are on offer here if the job was submitted before any child, for example.
    // Those tasks may still start here, so the withdrawal is sent before `spread` picks any task.
    if (job->offered.size() > own_share(*job, now)) {
      jobs::Withdrawal withdrawal;
      withdrawal.take_back_offered(*job);
      withdrawals_.send(std::move(withdrawal), out);
    }
    const bool has_room =
        std::ranges::any_of(free_cpus, [](const auto& entry) { return entry.second > 0; });
    if (job->arrival() <= now &&
        (has_room || job->options().origin || !job->flags.portions.empty()))
      spread(*job, all_cpus, free_cpus, now);
    portions_.instruct_children(*job);
    jobs_.mark_offerable(*job);
  }
  const bool may_change = !spread_jobs.empty() && (!jobs_.children().empty() || !portions_.empty());
  next_round_ = may_change ? now + start_patience : never;
  return next_round_;
}

TaskSet Spreader::ready_tasks(const jobs::Job& job) const {
  auto withheld = parent_.withheld(job);
  if (job.options().amendments) withheld += job.all_tasks() - size_to_spread(job).tasks;
  return readiness_.ready_tasks(job, job.options().max_running, withheld);
}

// The parent has sized a portion as a stock for all the levels below it. So the children get their
// part of it at once, and it does not wait for the results of earlier portions.
std::int64_t Spreader::stock_per_slot(const jobs::Job& job, std::span<const ChildLoad> loads,
                                      TimePoint now) const {
  const auto usual = tasks_per_slot(history_.mean_run_time(job.id), history_.levels(job.id));
  if (!job.options().origin) return usual;
  std::int64_t slots = std::min<std::int64_t>(own_share(job, now), job.options().indices.tasks()) /
                       least_tasks_per_slot;
  for (const auto& load : loads) slots += load.slots;
  slots = std::max<std::int64_t>(slots, 1);
  return std::max(usual, (job.options().indices.tasks() + slots - 1) / slots);
}

void Spreader::spread(jobs::Job& job, const FreeCpus& all_cpus, FreeCpus& free_cpus,
                      TimePoint now) {
  auto available = ready_tasks(job);
  if (available.empty() && job.flags.portions.empty()) return;
  const auto cpus_of_a_task = size_to_spread(job).request.all_cpus_milli();
  std::vector<ChildLoad> loads;
  loads.reserve(free_cpus.size());
  for (const auto& [child, cpus] : job.options().origin ? all_cpus : free_cpus) {
    auto& load = loads.emplace_back(load_of(job, children_.at(child), cpus, now));
    // A portion's stock goes to busy children too, but they have only the room that is left.
    const auto left = existing(free_cpus, child) / cpus_of_a_task;
    if (job.options().origin) load.room = std::min(load.room, std::max(left, load.running));
  }
  const auto per_slot = stock_per_slot(job, loads, now);
  balance(loads, available.size(), per_slot);

  auto load = loads.begin();
  for (auto& [child, cpus] : free_cpus) {
    const auto tasks = available.first(static_cast<std::uint32_t>(load->give));
    available -= tasks;
    portions_.assign(job, children_.at(child).id, tasks, now);
    if (load->recall > 0) {
      portions_.want_back(job, child, load->recall, now);
      history_.on_recalled(job.id, child, load->running, now);
    }
    const auto slots_taken = (load->running + load->waiting + load->give + per_slot - 1) / per_slot;
    cpus = std::max<std::int64_t>(cpus - slots_taken * cpus_of_a_task, 0);
    ++load;
  }
}

ChildLoad Spreader::load_of(const jobs::Job& job, const Child& child, std::int64_t free_cpus,
                            TimePoint now) const {
  const auto request = size_to_spread(job).request;
  const auto record = history_.record_of(job.id, child.id.job);
  ChildLoad load{.slots = slots_of(child, request, free_cpus, now),
                 .is_reachable = child.has_connected && child.is_caught_up,
                 .is_crowded = record.is_crowded(now),
                 .has_just_started_one = now < record.last_start + start_patience};
  for (const auto& portion : job.flags.portions) {
    if (portion.child != child.id) continue;
    const auto& state = portions_.state_of(portion.id);
    const auto unstarted = portion.open - job.running;
    const auto waiting = (unstarted - state.wanted_back - state.recalled - state.cancelled).size();
    load.running += portion.open.size() - unstarted.size();
    load.waiting += waiting;
    // A child that does not answer must not keep the others from being asked.
    if (now < state.wanted_back_at + start_patience)
      load.returning += (unstarted & state.wanted_back).size();
    if (now >= after(state.accepted_at, start_patience)) load.overdue += waiting;
  }
  const auto proven = std::max(load.running, load.is_crowded ? record.room_while_crowded : 0);
  load.room = load.is_crowded || load.overdue > 0 ? std::min(load.slots, proven) : load.slots;
  return load;
}

bool Spreader::has_child_for(const Request& request, JobId job, TimePoint now) const {
  return std::ranges::any_of(jobs_.children(), [&](JobId id) {
    const auto record = history_.record_of(job, id);
    if (record.has_refused && record.is_crowded(now)) return false;
    const auto& child_job = jobs_.at(id);
    const auto size = children_.size_of(id);
    const auto& flags = child_job.flags;
    if (child_job.is_finished() || !size.holds(request) || !flags.cancelling.empty()) return false;
    const auto* child = children_.find_running(id);
    if (child != nullptr) return slots_of(*child, request, unlimited, now) > 0;
    return flags.held.empty() && flags.blocked.empty() &&
           (size.elasticity || parent_.site().is_elastic() ||
            workers_.describe_misfit(size.request).empty());
  });
}

std::int64_t Spreader::slots_of(const Child& child, const Request& task, std::int64_t free_cpus,
                                TimePoint now) const {
  if (now > task.latest_start(children_.deadline_of(child))) return 0;
  const auto size = children_.size_of(child.id.job);
  const auto most = free_cpus / task.all_cpus_milli();
  if (!size.elasticity) return std::min(usable_for(child, task).slots_for(task), most);
  if (!size.holds(task) || free_cpus == 0) return 0;
  // An elastic child could get any of the room. If this instance is elastic too, it has workers
  // only once tasks wait for them.
  std::int64_t slots = 0;
  for (const auto& [id, worker] : workers_.all()) {
    if (task.rules->unmet(worker.labels) == nullptr &&
        size.request.rules->unmet(worker.labels) == nullptr)
      slots +=
          Request{.each = workers_.overcommitted(worker.capacity)}.slots_for({.each = task.each});
  }
  slots /= task.nodes;
  if (parent_.site().is_elastic())
    slots = std::max(
        {slots, size.elasticity->share.cpus_milli / task.all_cpus_milli(), std::int64_t{1}});
  return std::min(slots, std::max<std::int64_t>(most, 1));
}

Request Spreader::usable_for(const Child& child, const Request& task) const {
  auto size = children_.usable_by(child);
  if (task.rules->require.empty()) return size;
  const auto allowed = std::ranges::count_if(children_.row_of(child).parts, [&](const Part& part) {
    const auto* worker = workers_.find(part.worker);
    return worker != nullptr && task.rules->unmet(worker->labels) == nullptr;
  });
  size.nodes = std::min(size.nodes, static_cast<std::uint32_t>(allowed));
  return size;
}

std::int64_t Spreader::spare_slots(const Request& request) const {
  std::map<WorkerId, Resources> spare;
  for (const auto& [id, worker] : workers_.all())
    spare[id] = workers_.overcommitted(worker.capacity);
  for (const auto& [id, child] : children_.all()) {
    if (!child.is_running()) continue;
    const auto& row = children_.row_of(child);
    for (const auto& part : row.parts) spare[part.worker].add(row.request.each, -1);
  }
  std::int64_t slots = 0;
  for (const auto& [id, room] : spare)
    slots += Request{.each = room}.slots_for({.each = request.each});
  return slots / request.nodes;
}

std::int64_t Spreader::own_share(const jobs::Job& job, TimePoint now) const {
  const auto request = size_to_spread(job).request;
  if (!has_child_for(request, job.id, now)) return unlimited;
  if (!job.options().origin) return 0;
  // An elastic child that may borrow everything leaves nothing, and must not be competed with.
  const auto takes_all = [&](const auto& entry) {
    const auto& child = entry.second;
    return child.is_at_work() && child.borrows_until &&
           children_.size_of(child.id.job).elasticity->limit.cpus_milli >=
               workers_.all_cpus_milli() &&
           !children_.size_of(child.id.job).request.rules &&
           slots_of(child, request, unlimited, now) > 0;
  };
  if (std::ranges::any_of(children_.all(), takes_all)) return 0;
  // The parent counts on all of this instance, so a portion also runs on what the children leave.
  return spare_slots(request) * least_tasks_per_slot;
}

Explanation Spreader::explain(const jobs::Job& job, Position position, TimePoint now) const {
  const auto& options = job.options();
  for (const auto& portion : job.flags.portions) {
    if (!portion.open.contains(position)) continue;
    Explanation why{.reason = Reason::children,
                    .child = path_below(parent_.site().path, children_.name_of(portion.child.job))};
    if (portion.there != JobId{}) why.portion = {portion.there, options.indices.index_at(position)};
    return why;
  }
  if (!has_child_for(options.request_of_task(position), job.id, now)) return {};
  if (options.max_running > 0 && ready_tasks(job).empty())
    return {.reason = Reason::max_running, .depth = options.max_running};
  return {.reason = Reason::children};
}

}  // namespace rota::tree
