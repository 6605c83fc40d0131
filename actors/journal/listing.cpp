#include "actors/journal/listing.hpp"

#include <algorithm>
#include <map>

#include "actors/journal/broken_dependencies.hpp"
#include "actors/journal/listing_filter.hpp"
#include "core/model/errors.hpp"
#include "core/model/targets.hpp"

namespace rota::actors {
namespace {

// A page takes a few milliseconds at most, since commits wait for it. Reading one end costs 1.
constexpr std::uint32_t most_rows = 200;
constexpr std::int64_t effort_of_a_page = 5'000;
constexpr std::int64_t effort_of_a_job = 10;
constexpr std::int64_t effort_of_a_task = 5;

/// An open range may reach past the last job.
void check_ids(Store& store, const std::vector<Target>& targets, bool are_ranges_open) {
  const auto next = store.meta().next_job();
  for (const auto& target : targets) {
    if (target.first == JobId{}) throw InputError(no_such_job(target.first));
    if (target.last >= next && (target.first == target.last || !are_ranges_open))
      throw InputError(no_such_job(std::max(target.first, next)));
  }
}

/// Finds the tasks that targets name one by one. It reads a job once for a run of its tasks, since
/// a job with scattered sets of tasks has a large row.
class TargetFinder {
 public:
  explicit TargetFinder(Store& store) : store_(store) {}

  /// Returns null if there is no such job.
  const Store::JobRow* job(JobId id) {
    if (!job_ || job_->id != id) job_ = store_.job(id);
    return job_ ? &*job_ : nullptr;
  }
  /// Returns the tasks of a target that lies in one job. Throws `InputError` if there are none.
  TaskSet tasks(const Target& target) {
    const JobRef ref{target.first, target.index};
    const auto* row = job(ref.job);
    if (row == nullptr) throw InputError(no_such_job(ref.job));
    auto found = target.tasks(row->options->indices);
    if (!found) throw InputError(no_such_task(ref, row->options->indices));
    return std::move(*found);
  }

 private:
  Store& store_;
  std::optional<Store::JobRow> job_;
};

TaskRow describe_job(const Store::JobRow& job) {
  return {.id = {job.id, {}},
          .name = job.name,
          .options = job.options,
          .submitted = job.submitted + job.options->delay};
}

/// Describes a task, but for its item of a sweep, which costs more. `end` is null if the task has
/// not ended.
TaskRow describe(Store& store, const Store::JobRow& job, Position position, const Store::End* end,
                 bool with_result_file = false) {
  auto task = describe_job(job);
  task.options = options_of_task(job.options, position);
  task.id.index = job.options->indices.index_at(position);
  task.attempts = store.attempts({job.id, position});
  for (auto& attempt : task.attempts) {
    if (!attempt.result) continue;
    attempt.result->value = nullptr;
    if (!with_result_file || &attempt != &task.attempts.back()) attempt.result->file = nullptr;
  }
  if (end != nullptr) {
    task.state = end->state;
    task.reason = end->reason;
    const auto* last = task.attempts.empty() ? nullptr : &task.attempts.back();
    task.end = end->state == State::completed && last != nullptr && last->result ? last->result->end
                                                                                 : end->time;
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

/// Returns the end of the run of tasks that wait just as this one does, which has never started.
Position end_of_unstarted(Store& store, const Store::JobRow& job, Position position,
                          Position past) {
  for (const auto* sql : {"SELECT min(first) FROM ends WHERE job = ? AND first > ?",
                          "SELECT min(position) FROM attempts WHERE job = ? AND position > ?"}) {
    auto rows = store.database().query(sql, job.id, position);
    if (rows.next() && !rows.is_null(0)) past = std::min(past, rows.get<Position>(0));
  }
  for (const auto* set : {&job.flags.held, &job.flags.blocked, &job.flags.cancelling}) {
    const auto ranges = set->ranges();
    const auto next = std::ranges::upper_bound(ranges, position, {}, &TaskSet::Range::end);
    if (next != ranges.end())
      past = std::min(past, next->begin > position ? next->begin : next->end);
  }
  return past;
}

void count_by_state(Store& store, const Store::JobRow& job, const TaskSet& tasks, Counts& counts) {
  std::map<State, TaskSet> ended;
  for (const auto& range : ranges_to_search(tasks)) {
    for (const auto& end : store.ends(job.id, range)) ended[end.state].insert(end.tasks);
  }
  auto waiting = tasks;
  for (const auto& [state, in_state] : ended) {
    counts[state] += (in_state & tasks).size();
    waiting -= in_state;
  }
  TaskSet started;
  for (const auto& range : ranges_to_search(waiting))
    started += store.started_tasks(job.id, range, max_tasks_per_job);
  TaskSet running;
  (started & waiting).for_each([&](Position position) {
    if (!store.attempts({job.id, position}).back().result) running.insert(position);
  });
  waiting -= running;
  const auto held = (waiting & job.flags.held).size();
  counts[State::running] += running.size();
  counts[State::held] += held;
  counts[State::pending] += waiting.size() - held;
}

/// Fills one page of a listing, starting at the request's cursor.
class TaskLister {
 public:
  TaskLister(Store& store, const ListTasks& request)
      : store_(store), request_(request), filter_(store, request) {}

  TaskList list() {
    if (request_.newest_first) return list_newest_first();
    const std::vector<Target> everything{{.first = JobId{1}, .last = JobId{unlimited}}};
    const auto& targets = request_.targets.empty() ? everything : request_.targets;
    for (auto cursor = request_.from; cursor.target < targets.size();
         cursor = {cursor.target + 1, {}}) {
      if (add_target(targets[cursor.target], cursor.task)) continue;
      page_.more = cursor;
      break;
    }
    return std::move(page_);
  }

 private:
  TaskList list_newest_first() {
    auto cursor = request_.from.task;
    for (auto from = cursor.job == JobId{} ? JobId{unlimited} : cursor.job; from != JobId{};) {
      const auto job = store_.previous_job(from);
      if (!job) break;
      if (job->id != cursor.job) cursor = {job->id, 0};
      if (is_full() || !add_job(*job, {}, cursor.position)) {
        page_.more = {.task = cursor};
        break;
      }
      from = JobId{raw(job->id) - 1};
    }
    return std::move(page_);
  }

  bool is_full() const {
    return page_.rows.size() >= std::clamp(request_.most, 1U, most_rows) || effort_ <= 0;
  }

  // These two add the tasks from the cursor on. If the page fills up, they return false and leave
  // the cursor at the first task that was left out.

  bool add_target(const Target& target, TaskId& cursor) {
    auto from = std::max(cursor.job, target.first);
    // A folded array is listed however old it is.
    if (target.first != target.last && (!request_.fold || request_.submitted_since != WallTime{}))
      from = filter_.skip_old_jobs(from);
    for (; from <= target.last; from = JobId{raw(cursor.job) + 1}) {
      const auto next = from < target.last ? filter_.next_job(from) : std::nullopt;
      const auto* job = from == target.last ? finder_.job(from) : next ? &*next : nullptr;
      if (job == nullptr || job->id > target.last) break;
      if (job->id != cursor.job) cursor = {job->id, 0};
      if (is_full() || !add_job(*job, target, cursor.position)) return false;
    }
    return true;
  }

  bool add_job(const Store::JobRow& job, const Target& target, Position& position) {
    effort_ -= effort_of_a_job;
    if (!filter_.wants(job)) return true;
    const auto& indices = job.options->indices;
    if (request_.fold && indices.is_array() && target.names_whole_jobs()) {
      add_folded(job);
      return true;
    }
    const auto tasks = target.tasks(indices).value_or(TaskSet{}) - TaskSet{0, position};
    return std::ranges::all_of(tasks.ranges(), [&](const TaskSet::Range& range) {
      return add_range(job, range, position);
    });
  }

  void add_folded(const Store::JobRow& job) {
    auto& row = add(job, describe_job(job));
    row.folded = job.counts;
    row.times = job.flags.times;
    row.broken_by = broken_.cause_of_first(job);
    effort_ -= effort_of_a_job * broken_.take_effort();
    if (!job.flags.blocked.empty()) row.reason = Reason::dependency;
  }

  bool add_range(const Store::JobRow& job, TaskSet::Range range, Position& position) {
    const bool has_gone_on = position > 0 && range.begin > position;
    position = range.begin;
    if (has_gone_on && is_full()) return false;
    while (position < range.end) {
      if (range.end - position > most_rows) position = filter_.next_task(job, position);
      if (position >= range.end) break;
      const auto past = std::min(range.end, position + most_rows);
      const auto ends = store_.ends(job.id, {position, past});
      effort_ -= effort_of_a_job + std::ssize(ends);
      if (!add_tasks(job, ends, position, past, range.end)) return false;
      if (is_full() && position < range.end) return false;
    }
    return true;
  }

  /// Adds the tasks up to `past`, whose ends are given. A run of unstarted ones may go on
  /// up to `last_past`. Returns false if the rows run out first.
  bool add_tasks(const Store::JobRow& job, const std::vector<Store::End>& ends, Position& position,
                 Position past, Position last_past) {
    const auto most = std::clamp(request_.most, 1U, most_rows);
    for (auto end = ends.begin(); position < past; ++position) {
      if (page_.rows.size() >= most) return false;
      if (end != ends.end() && end->tasks.end <= position) ++end;
      const bool ended = end != ends.end() && end->tasks.begin <= position;
      if (ended && (!filter_.wants(end->state) || end->time < request_.since)) {
        position = end->tasks.end - 1;
        continue;
      }
      effort_ -= effort_of_a_task;
      auto task = describe(store_, job, position, ended ? &*end : nullptr, request_.result_files);
      if (ended && end->reason == Reason::dependency) {
        task.broken_by = broken_.cause_of(job, position);
        effort_ -= effort_of_a_job * broken_.take_effort();
      }
      const auto followers =
          request_.joins_unstarted && !ended && task.attempts.empty() && position + 1 < last_past
              ? end_of_unstarted(store_, job, position, last_past) - position - 1
              : 0;
      task.followers = followers;
      if (filter_.wants(task.state) && task.end.value_or(request_.since) >= request_.since)
        add_item(store_, job, position, add(job, std::move(task)));
      position += followers;
    }
    return true;
  }

  TaskRow& add(const Store::JobRow& job, TaskRow task) {
    if (request_.commands) task.command = job.command;
    return page_.rows.emplace_back(std::move(task));
  }

  Store& store_;
  const ListTasks& request_;
  ListingFilter filter_;
  TargetFinder finder_{store_};
  BrokenDependencies broken_{store_};
  TaskList page_;
  std::int64_t effort_ = effort_of_a_page;
};

}  // namespace

FoundJob find_job(Store& store, const JobRef& ref) {
  TargetFinder finder{store};
  auto tasks = finder.tasks(Target::of(ref));
  return {not_null(finder.job(ref.job)), std::move(tasks)};
}

TaskRow describe_task(Store& store, const Store::JobRow& job, Position position) {
  const auto ends = store.ends(job.id, {position, position + 1});
  auto task = describe(store, job, position, ends.empty() ? nullptr : ends.data());
  add_item(store, job, position, task);
  if (task.state == State::cancelled && task.reason == Reason::dependency)
    task.broken_by = BrokenDependencies{store}.cause_of(job, position);
  return task;
}

Tally tally(Store& store, const Wait& request) {
  check_ids(store, request.targets, /*are_ranges_open=*/false);
  TargetFinder finder{store};
  Tally total;
  for (const auto& target : request.targets) {
    const auto tasks = target.first == target.last ? finder.tasks(target) : TaskSet{};
    if (target.names_whole_jobs()) {
      total.tasks.add(store.count_tasks(target.first, target.last));
    } else if (!tasks.empty()) {
      count_by_state(store, not_null(finder.job(target.first)), tasks, total.tasks);
    }
  }
  return total;
}

TaskList list_tasks(Store& store, const ListTasks& request) {
  const bool is_first_page = request.from.target == 0 && request.from.task.job == JobId{};
  if (is_first_page) {
    check_ids(store, request.targets, /*are_ranges_open=*/true);
    TargetFinder finder{store};
    for (const auto& target : request.targets) {
      if (target.first == target.last) finder.tasks(target);
    }
  }
  return TaskLister{store, request}.list();
}

}  // namespace rota::actors
