#include "actors/journal/listing.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "core/model/targets.hpp"

namespace rota::actors {
namespace {

// A page ends when it has this many rows, or has looked at this many jobs and tasks.
constexpr std::uint32_t most_rows = 5'000;
constexpr std::int64_t most_looked_at = 50'000;

void check_exists(Store& store, const std::vector<Target>& targets) {
  const auto next = store.meta().next_job();
  for (const auto& target : targets) {
    if (target.first == JobId{}) throw InputError(no_such_job(target.first));
    if (target.last >= next) throw InputError(no_such_job(std::max(target.first, next)));
    if (target.first == target.last) find_job(store, {target.first, target.index});
  }
}

TaskRow describe_job(const Store::JobRow& job) {
  return {.id = {job.id, {}},
          .name = job.name,
          .options = job.options,
          .submitted = job.submitted + job.options->delay};
}

/// Describes a task, but for its item of a sweep, which costs more. `end` is null if the task has
/// not ended.
TaskRow describe(Store& store, const Store::JobRow& job, Position position, const Store::End* end) {
  auto task = describe_job(job);
  task.id.index = job.options->indices.index_at(position);
  task.attempts = store.attempts({job.id, position});
  if (end != nullptr) {
    task.state = end->state;
    task.reason = end->reason;
    task.end = end->time;
    return task;
  }
  const bool running = !task.attempts.empty() && !task.attempts.back().result;
  if (running) {
    task.state = State::running;
  } else if (job.flags.held.contains(position)) {
    task.state = State::held;
    task.reason = Reason::held;
  } else if (job.flags.blocked.contains(position)) {
    task.reason = Reason::dependency;
  }
  if (job.flags.cancelling.contains(position)) task.reason = Reason::cancelling;
  return task;
}

void add_item(Store& store, const Store::JobRow& job, Position position, TaskRow& task) {
  if (const auto table = store.table_of(job)) task.row = share(table->row(position));
}

/// Fills one page of a listing, starting at the request's cursor.
class TaskLister {
 public:
  TaskLister(Store& store, const ListTasks& request) : store_(store), request_(request) {}

  TaskList list() {
    constexpr Target everything{.first = JobId{1}, .last = JobId{unlimited}};
    const auto targets = request_.targets.empty() ? std::vector{everything} : request_.targets;
    const bool only_unfinished =
        !request_.states.empty() && std::ranges::none_of(request_.states, has_ended);
    for (auto cursor = request_.from; cursor.target < targets.size();
         cursor = {cursor.target + 1, {}}) {
      const auto& target = targets[cursor.target];
      cursor.task.job = std::max(cursor.task.job, target.first);
      while (const auto job = store_.next_job(cursor.task.job, only_unfinished)) {
        if (job->id > target.last) break;
        if (job->id != cursor.task.job) cursor.task = {job->id, 0};
        if (is_full() || !add_job(*job, target, cursor.task.position)) {
          page_.more = cursor;
          return std::move(page_);
        }
        cursor.task = {JobId{raw(job->id) + 1}, 0};
      }
    }
    return std::move(page_);
  }

 private:
  bool wants(State state) const {
    return request_.states.empty() || std::ranges::count(request_.states, state) > 0;
  }
  bool is_full() const {
    return page_.rows.size() >= std::clamp(request_.most, 1U, most_rows) ||
           looked_at_ >= most_looked_at;
  }

  /// Adds the job's tasks from `position` on. If the page fills up, it returns false and leaves
  /// `position` at the first task that was left out.
  bool add_job(const Store::JobRow& job, const Target& target, Position& position) {
    ++looked_at_;
    if (job.options->origin && !request_.portions) return true;
    if (std::ranges::none_of(all_states,
                             [&](State state) { return wants(state) && job.counts[state] > 0; }))
      return true;
    const auto& indices = job.options->indices;
    if (request_.fold && indices.is_array() && !target.index) {
      add(job, describe_job(job)).folded = job.counts;
      if (!job.flags.blocked.empty()) page_.rows.back().reason = Reason::dependency;
      return true;
    }
    const auto range =
        tasks_of({job.id, target.index}, indices).value_or(TaskSet::of(0)).ranges().front();
    for (position = std::max(position, range.begin); position < range.end;) {
      const auto past = std::min(range.end, position + most_rows);
      const auto ends = store_.ends(job.id, {position, past});
      for (auto end = ends.begin(); position < past; ++position, ++looked_at_) {
        if (is_full()) return false;
        if (end != ends.end() && end->tasks.end <= position) ++end;
        const bool ended = end != ends.end() && end->tasks.begin <= position;
        if (ended && (!wants(end->state) || end->time < request_.since)) {
          position = end->tasks.end - 1;
          continue;
        }
        auto task = describe(store_, job, position, ended ? &*end : nullptr);
        if (wants(task.state)) add_item(store_, job, position, add(job, std::move(task)));
      }
    }
    return true;
  }

  TaskRow& add(const Store::JobRow& job, TaskRow task) {
    if (request_.commands) task.command = job.command;
    return page_.rows.emplace_back(std::move(task));
  }

  Store& store_;
  const ListTasks& request_;
  TaskList page_;
  std::int64_t looked_at_ = 0;
};

}  // namespace

FoundJob find_job(Store& store, const JobRef& ref) {
  auto job = store.job(ref.job);
  if (!job) throw InputError(no_such_job(ref.job));
  auto tasks = tasks_of(ref, job->options->indices);
  if (!tasks) throw InputError(no_such_task(ref, job->options->indices));
  return {std::move(*job), std::move(*tasks)};
}

TaskRow describe_task(Store& store, const Store::JobRow& job, Position position) {
  const auto ends = store.ends(job.id, {position, position + 1});
  auto task = describe(store, job, position, ends.empty() ? nullptr : ends.data());
  add_item(store, job, position, task);
  return task;
}

Tally tally(Store& store, const Wait& request) {
  check_exists(store, request.targets);
  Tally total;
  for (const auto& target : request.targets) {
    if (target.index) {
      const auto job = find_job(store, {target.first, target.index});
      ++total.tasks[describe_task(store, job.row, job.tasks.front()).state];
    } else {
      total.tasks.add(store.count_tasks(target.first, target.last));
    }
  }
  return total;
}

TaskList list_tasks(Store& store, const ListTasks& request) {
  check_exists(store, request.targets);
  return TaskLister{store, request}.list();
}

}  // namespace rota::actors
