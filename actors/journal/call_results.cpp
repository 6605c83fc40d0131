#include "actors/journal/call_results.hpp"

#include <algorithm>

#include "actors/answering.hpp"
#include "actors/journal/listing.hpp"

namespace rota::actors {
namespace {

/// Fills one answer. It takes a few milliseconds at most, since commits wait for it.
class ResultPage {
 public:
  explicit ResultPage(Store& store) : store_(store) {}

  bool is_full() const { return budget_bytes_ <= 0; }
  void add_missing(const TaskId& task) { add({.task = task}); }
  void add_ended(const TaskId& task, const Store::End& end) {
    CallResult result{.task = task, .has_completed = end.state == State::completed};
    // A call that was cancelled while it waited for a retry has only an earlier attempt's value.
    if (const auto attempts = store_.attempts(task);
        (result.has_completed || end.reason == Reason::exit_code) && !attempts.empty() &&
        attempts.back().result)
      result.value = attempts.back().result->value;
    if (const auto job = result.value ? std::nullopt : store_.job(task.job))
      result.row = share(describe_task(store_, *job, task.position));
    add(std::move(result));
  }
  CallResults take() { return {std::move(results_), is_full()}; }

 private:
  void add(CallResult result) {
    constexpr std::int64_t cost_of_a_result = 2048;
    budget_bytes_ -= cost_of_a_result + (result.value ? std::ssize(result.value->bytes) : 0);
    results_.push_back(std::move(result));
  }

  Store& store_;
  std::vector<CallResult> results_;
  std::int64_t budget_bytes_ = std::int64_t{4} << 20U;
};

void add_ended_tasks(Store& store, JobId job, const TaskSet& tasks, ResultPage& page) {
  // The ends are read a stretch at a time, because the page may have room for only a few of them.
  constexpr Position stretch = 4096;
  for (const auto& range : tasks.ranges()) {
    for (auto from = range.begin; from < range.end && !page.is_full();) {
      const auto past = std::min(range.end, from + stretch);
      const auto ends = store.ends(job, {from, past});
      for (const auto& end : ends) {
        for (auto place = end.tasks.begin; place < end.tasks.end && !page.is_full(); ++place)
          page.add_ended({job, place}, end);
      }
      if (past == range.end) break;
      from = past;
      if (!ends.empty()) continue;
      auto later = store.database().query(
          "SELECT min(first) FROM ends WHERE job = ? AND first >= ?", job, past);
      from = later.next() && !later.is_null(0) ? later.get<Position>(0) : range.end;
    }
  }
}

void add_ended_jobs(Store& store, const CallRange& range, ResultPage& page) {
  if (range.first == range.last) {
    add_ended_tasks(store, range.first, range.tasks, page);
    return;
  }
  for (auto jobs = store.database().query(
           "SELECT DISTINCT job FROM ends WHERE job BETWEEN ? AND ? ORDER BY job", range.first,
           range.last);
       !page.is_full() && jobs.next();)
    add_ended_tasks(store, jobs.get<JobId>(0), range.tasks, page);
}

void add_missing_jobs(Store& store, const CallRange& range, ResultPage& page) {
  auto jobs = store.database().query("SELECT id FROM jobs WHERE id BETWEEN ? AND ? ORDER BY id",
                                     range.first, range.last);
  bool has_row = jobs.next();
  for (auto job = range.first; job <= range.last && !page.is_full(); job = JobId{raw(job) + 1}) {
    if (has_row && jobs.get<JobId>(0) == job) {
      has_row = jobs.next();
      continue;
    }
    for (const auto& tasks : range.tasks.ranges()) {
      for (auto place = tasks.begin; place < tasks.end && !page.is_full(); ++place)
        page.add_missing({job, place});
    }
  }
}

}  // namespace

CallResults ended_calls(Store& store, const AwaitResults& request, bool finds_missing) {
  store.flush();
  ResultPage page{store};
  for (const auto& range : request.calls) add_ended_jobs(store, range, page);
  for (const auto& range : request.calls) {
    if (finds_missing) add_missing_jobs(store, range, page);
  }
  return page.take();
}

CallResults fetch_results(Store& store, const FetchResults& request) {
  ResultPage page{store};
  for (auto task = request.calls.begin(); task != request.calls.end() && !page.is_full(); ++task) {
    const auto ends = store.ends(task->job, {task->position, task->position + 1});
    if (ends.empty()) {
      page.add_missing(*task);
    } else {
      page.add_ended(*task, ends.front());
    }
  }
  return page.take();
}

void ResultRequests::add(const Caller& caller, AwaitResults request, TimePoint now, Outbox& out) {
  constexpr Duration longest_wait = std::chrono::seconds{5};
  deadlines_.try_emplace(caller.client, now + longest_wait);
  const auto entry = waiting_.insert_or_assign(caller.client, Waiting{caller, std::move(request)});
  if (!has_uncommitted_ends_ && answer_one(entry.first->second, now, out))
    waiting_.erase(entry.first);
}

void ResultRequests::on_tasks_ended(const record::TasksEnded& ended) {
  has_uncommitted_ends_ = true;
  for (auto& [client, waiting] : waiting_) {
    if (waiting.may_have_news) continue;
    const auto& calls = waiting.request.calls;
    const auto range = std::ranges::lower_bound(calls, ended.job, {}, &CallRange::last);
    waiting.may_have_news = range != calls.end() && range->first <= ended.job;
  }
}

bool ResultRequests::has_news() const {
  return std::ranges::any_of(waiting_,
                             [](const auto& entry) { return entry.second.may_have_news; });
}

TimePoint ResultRequests::answer(TimePoint now, Outbox& out) {
  has_uncommitted_ends_ = false;
  auto soonest = never;
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    if (answer_one(entry->second, now, out)) {
      entry = waiting_.erase(entry);
    } else {
      soonest = std::min(soonest, existing(deadlines_, entry->first));
      ++entry;
    }
  }
  return soonest;
}

bool ResultRequests::answer_one(Waiting& waiting, TimePoint now, Outbox& out) {
  const auto& client = waiting.caller.client;
  const bool is_due = now >= existing(deadlines_, client);
  if (!std::exchange(waiting.may_have_news, false) && !is_due) return false;
  if (is_due) deadlines_.erase(client);
  bool keeps_waiting = false;
  try_to_answer(waiting.caller, out, [&] {
    auto page = ended_calls(store_, waiting.request, /*finds_missing=*/is_due);
    keeps_waiting = page.results.empty() && !is_due;
    if (!keeps_waiting) out.reply(waiting.caller, std::move(page));
  });
  return !keeps_waiting;
}

}  // namespace rota::actors
