#include "core/jobs/job_table.hpp"

#include <algorithm>

namespace rota::jobs {
namespace {

constexpr std::size_t most_recent_jobs = 65'536;

std::int32_t count_of(const TaskSet& tasks) { return static_cast<std::int32_t>(tasks.size()); }

void check_task_sets(const Job& job) {
  std::uint32_t count = 0;
  TaskSet all;
  for (const auto* set :
       {&job.idle, &job.offered, &job.running, &job.completed, &job.unsuccessful}) {
    if (set->empty()) continue;
    count += set->size();
    all += *set;
  }
  ROTA_ASSERT(all == job.all_tasks() && count == all.size());
  ROTA_ASSERT(job.counts[State::completed] == count_of(job.completed));
  ROTA_ASSERT(job.counts.unsuccessful() == count_of(job.unsuccessful));
  for (const auto state : all_states) ROTA_ASSERT(job.counts[state] >= 0);
}

}  // namespace

JobTable::Entry JobTable::search(JobId id) const {
  // Jobs are often wanted in the order of their ids.
  const auto before = recent(JobId{raw(id) - 1});
  auto found = before == jobs_.end() ? before : std::next(before);
  if (found == jobs_.end() || found->first != id) found = jobs_.find(id);
  if (found != jobs_.end()) recent(id) = found;
  return found;
}

JobRef JobTable::ref_of(const TaskId& task) const {
  if (is_lease_request(task.job)) return {job_behind(task.job)};
  const auto* job = find(task.job);
  return {task.job, job != nullptr ? job->options().indices.index_at(task.position) : std::nullopt};
}

bool JobTable::has_all(const std::vector<JobId>& ids) const {
  return std::ranges::all_of(ids, [&](JobId id) { return find(id) != nullptr; });
}

std::optional<JobId> JobTable::first_unknown(const std::vector<JobId>& ids) const {
  for (const auto id : ids) {
    if (id == JobId{} || id >= next_id_) return id;
  }
  return std::nullopt;
}

std::vector<JobId> JobTable::of_category(const std::string& name) const {
  std::vector<JobId> ids;
  for (auto entry = by_category_.lower_bound({name, {}});
       entry != by_category_.end() && entry->first == name; ++entry)
    ids.push_back(entry->second);
  return ids;
}

const std::set<JobId>* JobTable::dependants_of(JobId id) const {
  const auto found = dependants_.find(id);
  return found == dependants_.end() ? nullptr : &found->second;
}

Job& JobTable::insert(JobId id, TimePoint submitted, const std::string& name, Program program) {
  if (recent_.size() < std::min(2 * jobs_.size(), most_recent_jobs))
    recent_.assign(4 * recent_.size(), jobs_.end());
  const auto entry = jobs_.try_emplace(jobs_.end(), id);
  recent(id) = entry;
  auto& job = entry->second;
  job.id = id;
  job.submitted = submitted;
  job.program = std::move(program);
  job.idle = job.all_tasks();
  const auto& options = job.options();
  if (auto facts = facts_of(name, job.program.command, options);
      !latest_facts_ || *latest_facts_ != facts)
    latest_facts_ = share(std::move(facts));
  job.facts = latest_facts_;
  if (options.child) children_.insert(id);
  if (options.spread) spread_jobs_.emplace(id, name);
  if (options.origin) received_portions_.insert(id);
  if (options.size) {
    by_category_.emplace(job.facts->category, id);
    sized_jobs_.try_emplace(id);
  }
  for (const auto& dependency : options.dependencies) {
    dependants_[dependency.on.job].insert(id);
    if (dependency.kind == After::start) awaited_starts_.insert(dependency.on.job);
  }
  return job;
}

void JobTable::remove_from_indexes(const Job& job, std::vector<JobId>& unneeded) {
  children_.erase(job.id);
  spread_jobs_.erase(job.id);
  received_portions_.erase(job.id);
  ends_since_retry_.erase(job.id);
  if (sized_jobs_.erase(job.id) > 0) by_category_.erase({job.facts->category, job.id});
  for (const auto& dependency : job.options().dependencies) {
    const auto dependants = dependants_.find(dependency.on.job);
    if (dependants == dependants_.end()) continue;
    dependants->second.erase(job.id);
    if (!dependants->second.empty()) continue;
    dependants_.erase(dependants);
    awaited_starts_.erase(dependency.on.job);
    unneeded.push_back(dependency.on.job);
  }
}

Job& JobTable::add(TimePoint submitted, const NewJob& submission) {
  auto& job = insert(next_id_, submitted, submission.name, submission.program);
  next_id_ = JobId{raw(next_id_) + 1};
  job.flags = first_flags(job.options());
  job.counts = first_counts(job.options());
  add_to_totals(job, 1);
  return job;
}

Job& JobTable::load(const StoredJob& stored, TimePoint latest) {
  if (auto* present = find(stored.id)) return *present;
  const auto submitted = std::min(wall_clock_.to_steady(stored.submitted), latest);
  auto& job = insert(stored.id, submitted, stored.name, stored.program);
  job.flags = stored.flags;
  job.counts = stored.counts;
  for (const auto& ends : stored.ends) {
    auto& ended = ends.state == State::completed ? job.completed : job.unsuccessful;
    job.idle -= ends.tasks;
    ended += ends.tasks;
  }
  for (const auto& [position, history] : stored.histories) {
    if (job.idle.contains(position)) set_history({job.id, position}, history);
  }
  if (job.is_finished()) eviction_candidates_.push_back(job.id);
  return job;
}

void JobTable::evict(JobId id, Batch durable, Evicted& evicted) {
  std::vector<JobId> candidates{id};
  while (!candidates.empty()) {
    const auto* job = find(candidates.back());
    candidates.pop_back();
    if (job == nullptr || !job->is_finished() || job->last_change > durable ||
        job->open_withdrawals > 0 || dependants_.contains(job->id)) {
      continue;
    }
    remove_from_indexes(*job, candidates);
    evicted.jobs.push_back(job->id);
    if (job->was_ever_offered) evicted.once_offered.push_back(job->id);
    const auto entry = std::exchange(recent(job->id), jobs_.end());
    ROTA_ASSERT(&entry->second == job);
    jobs_.erase(entry);
  }
}

void JobTable::retract(JobId first) {
  ROTA_ASSERT(first <= next_id_ && changed_.empty());
  for (auto entry = jobs_.lower_bound(first); entry != jobs_.end(); entry = jobs_.erase(entry)) {
    add_to_totals(entry->second, -1);
    // A prerequisite may have been in memory for this job alone.
    remove_from_indexes(entry->second, eviction_candidates_);
  }
  std::ranges::fill(recent_, jobs_.end());
  next_id_ = first;
}

void JobTable::purge(record::Purged purged) {
  totals_.subtract(purged.tasks);
  record(std::move(purged));
}

void JobTable::mark_changed(Job& job) {
  if (std::exchange(job.last_change, open_batch_) != open_batch_) changed_.push_back(job.id);
}

void JobTable::mark_offerable(Job& job) {
  if (job.idle.empty() || job.is_marked_offerable) return;
  job.is_marked_offerable = true;
  offerable_.push_back(job.id);
}

void JobTable::start_task(Job& job, Position position, WallTime start) {
  job.mark_running(position);
  if (job.options().indices.is_array() && job.flags.times.first_start == WallTime{})
    job.flags.times.first_start = start;
  if (awaited_starts_.contains(job.id)) started_prerequisites_.insert(job.id);
}

void JobTable::end_tasks(Job& job, const TaskSet& tasks, State state, Reason reason,
                         TimePoint now) {
  ROTA_ASSERT(has_ended(state));
  if (tasks.empty()) return;
  mark_changed(job);
  for (auto* set :
       {&job.idle, &job.offered, &job.running, &job.flags.blocked, &job.flags.cancelling}) {
    *set -= tasks;
  }
  // A task that its dependency cancels stays held, in case a retry makes it wait again.
  if (reason != Reason::dependency) job.flags.held -= tasks;
  std::erase_if(job.flags.raised, [&](const auto& raise) { return tasks.contains(raise.first); });
  for (auto& resumed : job.flags.resumed) resumed -= tasks;
  std::erase(job.flags.resumed, TaskSet{});
  if (auto& last_end = job.flags.times.last_end; job.options().indices.is_array())
    last_end = std::max(last_end, wall_clock_.at(now));
  auto& ended = state == State::completed ? job.completed : job.unsuccessful;
  ended += tasks;
  if (const auto retried = ends_since_retry_.find(job.id); retried != ends_since_retry_.end())
    retried->second[state] += tasks;
  job.counts[state] += count_of(tasks);
  totals_.all[state] += count_of(tasks);
  if (job.options().origin) totals_.in_portions[state] += count_of(tasks);
  for (const auto& range : tasks.ranges()) {
    histories_.erase(histories_.lower_bound({job.id, range.begin}),
                     histories_.lower_bound({job.id, range.end}));
    record(record::TasksEnded{job.id, range, state, reason, wall_clock_.at(now)});
  }
  if (dependants_.contains(job.id)) ended_prerequisites_[job.id] += tasks;
  mark_offerable(job);
}

void JobTable::reopen_tasks(Job& job, const TaskSet& tasks, State from) {
  mark_changed(job);
  job.unsuccessful -= tasks;
  job.idle += tasks;
  add_to_totals(job, -1);
  auto others = tasks;
  for (auto& [state, ended] : ends_since_retry_[job.id]) {
    job.counts[state] -= count_of(ended & tasks);
    others -= ended;
    ended -= tasks;
  }
  job.counts[from] -= count_of(others);
  add_to_totals(job, 1);
  record(record::TasksReopened{job.id, tasks});
}

void JobTable::change_options(Job& job, Shared<JobOptions> options) {
  job.program.options = options;
  job.is_program_sent = false;
  mark_changed(job);
  record(record::OptionsChanged{job.id, std::move(options)});
}

void JobTable::set_offered_request(JobId id, Request request) {
  existing(sized_jobs_, id).offered_request = std::move(request);
}

History JobTable::history(const TaskId& task) const {
  const auto found = histories_.find(task);
  return found == histories_.end() ? History{} : found->second;
}

std::map<Position, std::uint32_t> JobTable::next_attempt_numbers(JobId job,
                                                                 const TaskSet& tasks) const {
  std::map<Position, std::uint32_t> numbers;
  for (const auto& range : tasks.ranges()) {
    const auto last = histories_.lower_bound({job, range.end});
    for (auto entry = histories_.lower_bound({job, range.begin}); entry != last; ++entry) {
      numbers[entry->first.position] = entry->second.attempts + 1;
    }
  }
  return numbers;
}

std::optional<JobTable::EndedTasks> JobTable::take_ended_prerequisite() {
  if (ended_prerequisites_.empty()) return std::nullopt;
  auto node = ended_prerequisites_.extract(ended_prerequisites_.begin());
  return EndedTasks{node.key(), std::move(node.mapped())};
}

Write JobTable::close_batch(std::vector<JobId>& finished) {
  finished = std::exchange(eviction_candidates_, {});
  for (const auto id : std::exchange(changed_, {})) {
    auto& job = at(id);
    const bool has_just_ended = job.is_finished() && job.counts.unfinished() > 0;
    add_to_totals(job, -1);
    job.counts[State::held] = count_of(job.flags.held & job.idle);
    job.counts[State::pending] =
        count_of(job.idle) + count_of(job.offered) - job.counts[State::held];
    job.counts[State::running] = count_of(job.running);
    add_to_totals(job, 1);
    record(record::JobChanged{id, job.counts, job.flags,
                              has_just_ended && !job.options().on_end.empty()});
    if (job.is_finished()) finished.push_back(id);
  }
  return {.batch = open_batch_++, .records = std::exchange(records_, {}), .totals = totals_};
}

void JobTable::check_invariants() const {
  std::size_t children = 0;
  std::size_t spread = 0;
  std::size_t portions = 0;
  std::size_t sized = 0;
  std::int64_t unfinished = 0;
  for (const auto& [id, job] : jobs_) {
    ROTA_ASSERT(job.id == id && id < next_id_ && job.last_change <= open_batch_);
    check_task_sets(job);
    const auto& options = job.options();
    if (options.child) ++children;
    if (options.spread) ++spread;
    if (options.origin) ++portions;
    if (options.size) ++sized;
    unfinished += job.counts.unfinished();
  }
  ROTA_ASSERT(children == children_.size() && spread == spread_jobs_.size());
  ROTA_ASSERT(portions == received_portions_.size());
  ROTA_ASSERT(sized == sized_jobs_.size() && sized == by_category_.size());
  ROTA_ASSERT(unfinished == totals_.all.unfinished());
  for (const auto& [prerequisite, dependants] : dependants_) {
    ROTA_ASSERT(!dependants.empty());
    for (const auto id : dependants) ROTA_ASSERT(id > prerequisite && jobs_.contains(id));
  }
  for (const auto& [id, ends] : ends_since_retry_) ROTA_ASSERT(jobs_.contains(id));
  for (const auto& [task, history] : histories_) {
    const auto& job = existing(jobs_, task.job);
    ROTA_ASSERT(!job.completed.contains(task.position) &&
                !job.unsuccessful.contains(task.position));
  }
}

}  // namespace rota::jobs
