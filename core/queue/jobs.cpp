#include "core/queue/jobs.hpp"

namespace rota::queue {
namespace {

constexpr std::size_t most_expected_records = 1000;

std::int32_t count_of(const TaskSet& tasks) { return static_cast<std::int32_t>(tasks.size()); }

}  // namespace

Job& Jobs::insert(JobId id, TimePoint submitted, const std::string& name, Program program) {
  auto& job = jobs_.try_emplace(jobs_.end(), id)->second;
  job.id = id;
  job.submitted = submitted;
  job.program = std::move(program);
  job.idle = {0, job.options().indices.tasks()};
  if (job.options().child) children_.insert(id);
  if (job.options().spread) spread_.emplace(id, name);
  if (job.options().origin) borrowed_.insert(id);
  if (const auto& size = job.options().size) {
    const auto& category = sized_[id].category =
        size->category.empty() ? usual_category(name, job.program.command) : size->category;
    by_category_.emplace(category, id);
  }
  for (const auto& dependency : job.options().dependencies)
    dependants_[dependency.on.job].insert(id);
  return job;
}

void Jobs::unlist(JobId id) {
  children_.erase(id);
  spread_.erase(id);
  borrowed_.erase(id);
  if (const auto node = sized_.extract(id)) by_category_.erase({node.mapped().category, id});
}

std::vector<JobId> Jobs::of_category(const std::string& name) const {
  std::vector<JobId> ids;
  for (auto entry = by_category_.lower_bound({name, {}});
       entry != by_category_.end() && entry->first == name; ++entry)
    ids.push_back(entry->second);
  return ids;
}

Job& Jobs::add(JobId id, TimePoint submitted, const NewJob& submission) {
  auto& job = insert(id, submitted, submission.name, submission.program);
  job.flags = first_flags(job.options());
  job.counts = first_counts(job.options());
  count(job, 1);
  return job;
}

Job& Jobs::load(StoredJob& stored) {
  if (auto* present = find(stored.id)) return *present;
  auto& job = insert(stored.id, stored.submitted, stored.name, stored.program);
  job.flags = stored.flags;
  job.counts = stored.counts;
  for (const auto& ends : stored.ends) {
    job.idle -= ends.tasks;
    (ends.state == State::completed ? job.completed : job.unsuccessful) += ends.tasks;
  }
  for (const auto& [position, history] : stored.histories) {
    if (job.idle.contains(position)) set_history({job.id, position}, history);
  }
  if (job.is_finished()) loaded_.push_back(job.id);
  return job;
}

Job* Jobs::find(JobId id) {
  if (last_found_ != jobs_.end() && raw(last_found_->first) + 1 == raw(id)) ++last_found_;
  if (last_found_ == jobs_.end() || last_found_->first != id) last_found_ = jobs_.find(id);
  return last_found_ == jobs_.end() ? nullptr : &last_found_->second;
}

const std::set<JobId>* Jobs::dependants_of(JobId id) const {
  const auto found = dependants_.find(id);
  return found == dependants_.end() ? nullptr : &found->second;
}

void Jobs::touch(Job& job) {
  if (std::exchange(job.last_change, batch_) != batch_) touched_.push_back(job.id);
}

void Jobs::stir(Job& job) {
  if (!job.idle.empty() && !std::exchange(job.stirred, true)) stirred_.push_back(job.id);
}

void Jobs::end(Job& job, const TaskSet& tasks, State state, Reason reason, TimePoint now) {
  if (tasks.empty()) return;
  touch(job);
  for (auto* set :
       {&job.idle, &job.offered, &job.running, &job.flags.blocked, &job.flags.cancelling}) {
    *set -= tasks;
  }
  if (reason != Reason::dependency) job.flags.held -= tasks;
  std::erase_if(job.flags.raised, [&](const auto& raise) { return tasks.contains(raise.first); });
  (state == State::completed ? job.completed : job.unsuccessful) += tasks;
  job.counts[state] += count_of(tasks);
  totals_.all[state] += count_of(tasks);
  if (job.options().origin) totals_.borrowed[state] += count_of(tasks);
  for (const auto& range : tasks.ranges()) {
    histories_.erase(histories_.lower_bound({job.id, range.begin}),
                     histories_.lower_bound({job.id, range.end}));
    record(record::TasksEnded{job.id, range, state, reason, now});
  }
  if (dependants_.contains(job.id)) ended_[job.id] += tasks;
  stir(job);
}

void Jobs::reopen(Job& job, const TaskSet& tasks, State from) {
  touch(job);
  job.unsuccessful -= tasks;
  job.idle += tasks;
  count(job, -1);
  job.counts[from] -= count_of(tasks);
  count(job, 1);
  record(record::TasksReopened{job.id, tasks});
}

void Jobs::change_options(Job& job, Shared<JobOptions> options) {
  job.program.options = options;
  job.introduced = false;
  touch(job);
  record(record::OptionsChanged{job.id, std::move(options)});
}

void Jobs::retract(JobId first) {
  for (auto entry = jobs_.lower_bound(first); entry != jobs_.end(); entry = jobs_.erase(entry)) {
    const auto& job = entry->second;
    count(job, -1);
    unlist(job.id);
    for (const auto& dependency : job.options().dependencies) {
      const auto others = dependants_.find(dependency.on.job);
      if (others == dependants_.end()) continue;
      others->second.erase(job.id);
      if (!others->second.empty()) continue;
      dependants_.erase(others);
      loaded_.push_back(dependency.on.job);  // It may have been in memory for this job alone.
    }
  }
  last_found_ = jobs_.end();
}

void Jobs::purge(record::Purged purged) {
  totals_.subtract(purged.tasks);
  record(std::move(purged));
}

History Jobs::history(const TaskId& task) const {
  const auto found = histories_.find(task);
  return found == histories_.end() ? History{} : found->second;
}

std::map<Position, std::uint32_t> Jobs::next_numbers(JobId job, const TaskSet& tasks) const {
  std::map<Position, std::uint32_t> numbers;
  for (const auto& range : tasks.ranges()) {
    const auto last = histories_.lower_bound({job, range.end});
    for (auto entry = histories_.lower_bound({job, range.begin}); entry != last; ++entry) {
      numbers[entry->first.position] = entry->second.attempts + 1;
    }
  }
  return numbers;
}

Write Jobs::take_write(std::vector<JobId>& finished) {
  finished = std::exchange(loaded_, {});
  for (const auto id : std::exchange(touched_, {})) {
    auto& job = *find(id);
    count(job, -1);
    job.counts[State::held] = count_of(job.flags.held & job.idle);
    job.counts[State::pending] =
        count_of(job.idle) + count_of(job.offered) - job.counts[State::held];
    job.counts[State::running] = count_of(job.running);
    count(job, 1);
    record(record::JobChanged{id, job.counts, job.flags});
    if (job.is_finished()) finished.push_back(id);
  }
  Write write{batch_++, std::exchange(records_, {}), totals_, false};
  // The next batch will be much like this one, and a vector of records is slow to grow.
  records_.reserve(std::min(write.records.size(), most_expected_records));
  return write;
}

InlineVector<JobId> Jobs::evict(JobId id, Batch durable, std::vector<JobId>& retired) {
  InlineVector<JobId> evicted;
  for (std::vector<JobId> candidates{id}; !candidates.empty();) {
    auto* job = find(candidates.back());
    candidates.pop_back();
    if (job == nullptr || !job->is_finished() || job->last_change > durable ||
        job->withdrawals > 0 || dependants_.contains(job->id)) {
      continue;
    }
    for (const auto& dependency : job->options().dependencies) {
      const auto entry = dependants_.find(dependency.on.job);
      if (entry == dependants_.end()) continue;
      entry->second.erase(job->id);
      if (!entry->second.empty()) continue;
      dependants_.erase(entry);
      candidates.push_back(dependency.on.job);
    }
    unlist(job->id);
    evicted.emplace_back(job->id);
    if (job->ever_offered) retired.push_back(job->id);
    last_found_ = jobs_.erase(last_found_);  // Which is `job`.
  }
  return evicted;
}

std::optional<std::pair<JobId, TaskSet>> Jobs::take_ended() {
  if (ended_.empty()) return std::nullopt;
  auto node = ended_.extract(ended_.begin());
  return std::pair{node.key(), std::move(node.mapped())};
}

}  // namespace rota::queue
