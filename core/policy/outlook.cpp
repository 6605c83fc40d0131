#include "core/policy/outlook.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace rota::policy {
namespace {

/// Times in this file are seconds from now.
constexpr double no_end = std::numeric_limits<double>::infinity();
/// The outlook considers so many of the other waiting jobs.
constexpr std::size_t most_other_jobs = 2000;

/// Imitates the workers as one pool, of which each task takes a fraction.
class Pool {
 public:
  explicit Pool(const WorkerTable& workers) {
    for (const auto& worker : workers.all()) {
      if (worker->open) capacity_.add(Amounts::of(worker->capacity));
    }
  }

  void add_running(const Request& request, double end) { take(fraction_of(request), end); }

  /// Starts that many tasks in turn, and returns when the last of them ends.
  double add_waiting(const Request& request, double run_s, std::int64_t tasks, double not_before) {
    const auto fraction = fraction_of(request);
    if (fraction > 1) return no_end;
    // Whole rounds of a large sweep only move the time on.
    const auto slots = std::floor(1 / fraction + rounding);
    const auto rounds = std::max(0.0, std::floor(static_cast<double>(tasks) / slots) - 2);
    const auto singly = std::min<std::int64_t>(tasks - std::llround(rounds * slots), budget_);
    budget_ -= singly;
    now_ = std::max(now_, not_before);
    for (auto left = singly; left > 0; --left) {
      for (; taken_ + fraction > 1 + rounding && !ends_.empty(); ends_.pop()) {
        now_ = std::max(now_, ends_.top().first + delay_);
        taken_ -= ends_.top().second;
      }
      take(fraction, now_ + run_s - delay_);
    }
    const auto rest_s = static_cast<double>(tasks - singly) / slots * run_s;
    delay_ += rest_s;
    now_ += rest_s;
    return now_ + run_s;
  }

 private:
  static constexpr double rounding = 1e-9;
  using End = std::pair<double, double>;

  double fraction_of(const Request& request) const {
    const auto need = Amounts::of(request);
    double most = 0;
    for (const auto kind : amount_kinds) {
      if (need.*kind > 0)
        most =
            std::max(most, static_cast<double>(need.*kind) / static_cast<double>(capacity_.*kind));
    }
    return most;
  }
  void take(double fraction, double end) {
    if (!std::isfinite(fraction)) return;  // The task runs on a worker that takes no more.
    ends_.emplace(end, fraction);
    taken_ += fraction;
  }

  Amounts capacity_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  double taken_ = 0;
  double now_ = 0;
  double delay_ = 0;              ///< Every end is this much later than `ends_` says.
  std::int64_t budget_ = 50'000;  ///< So many more tasks are started one by one.
};

/// Works out one answer.
class Outlook {
 public:
  Outlook(const ExpectJobs& question, View& view, const Strategy& strategy, TimePoint now)
      : question_(question),
        view_(view),
        strategy_(strategy),
        now_(now),
        pool_(view.timeline().workers()) {}

  Expected answer() {
    for (const auto& job : question_.jobs) {
      const OrderKey key{.priority = job.priority, .submitted = job.arrival, .job = job.id};
      const auto run_time =
          strategy_.expected_run_time(key, not_null(job.facts.get()), job.request, {});
      if (run_time) answer_.run_times.emplace(job.id, *run_time);
      asked_.emplace(job.id, &job);
    }
    if (!question_.wants_end || answer_.run_times.empty()) return answer_;
    add_running_tasks();
    add_other_jobs();
    double last = 0;
    for (const auto& job : question_.jobs) last = std::max(last, add_waiting_tasks(job));
    last *=
        1 + static_cast<double>(question_.more_jobs) / static_cast<double>(question_.jobs.size());
    if (last < in_seconds(longest_length))
      answer_.time_left = std::chrono::duration_cast<Duration>(std::chrono::duration<double>{last});
    return answer_;
  }

 private:
  /// A task of which the strategy knows nothing is taken to run to its limit.
  double run_s_of(const OrderKey& key, const SharedFacts& facts, const Request& request,
                  Duration has_run) const {
    const auto known =
        facts ? strategy_.expected_run_time(key, *facts, request, has_run) : std::nullopt;
    const auto length = known.value_or(request.limit);
    return length == endless ? no_end : in_seconds(length);
  }

  void add_running_tasks() {
    for (const auto& [attempt, task] : view_.allocations().all()) {
      const auto has_run = std::max(now_ - task.start, Duration{});
      const auto end =
          std::max(0.0, run_s_of(task.job.order_key, task.job.facts, task.request(), has_run) -
                            in_seconds(has_run));
      pool_.add_running(task.shape->request, end);
      const auto asked = asked_.find(task.task().job);
      if (asked != asked_.end() && asked->second->running.contains(task.position))
        ends_[asked->first] = std::max(ends_[asked->first], end);
    }
  }

  void add_other_jobs() {
    // This is the rank of the last of the jobs that were asked about. A lower one goes first.
    std::pair<std::int64_t, double> last{INT64_MIN, 0};
    for (const auto& [id, run_time] : answer_.run_times) {
      const auto& job = *existing(asked_, id);
      if (job.waiting > 0)
        last = std::max(last, {-std::int64_t{job.priority}, in_seconds(run_time)});
    }
    std::size_t seen = 0;
    for (const auto& [key, job] : view_.backlog().order()) {
      if (++seen > most_other_jobs) break;
      if (asked_.contains(key.job) || !job->entry.facts) continue;
      const auto& request = job->stated_shape->request;
      const auto run_s = run_s_of(key, job->entry.facts, request, {});
      const std::pair rank{-std::int64_t{key.priority}, run_s};
      const bool is_ahead = rank < last || (rank == last && key.job < asked_.rbegin()->first);
      if (is_ahead && run_s != no_end) pool_.add_waiting(request, run_s, job->tasks(), 0);
    }
  }

  /// Returns when the job ends.
  double add_waiting_tasks(const ExpectJobs::Job& job) {
    auto& end = ends_[job.id];
    if (job.waiting == 0) return end;
    auto not_before = in_seconds(std::max(job.arrival - now_, Duration{}));
    for (const auto prerequisite : job.prerequisites) {
      const auto known = ends_.find(prerequisite);
      if (known != ends_.end()) not_before = std::max(not_before, known->second);
    }
    const auto run_s = run_s_of({.priority = job.priority, .submitted = job.arrival, .job = job.id},
                                job.facts, job.request, {});
    if (run_s == no_end || not_before == no_end) return end = no_end;
    if (job.max_running > 0) {
      const auto rounds = std::ceil(static_cast<double>(job.waiting) / job.max_running);
      end = std::max(end, not_before) + rounds * run_s;
    }
    return end = std::max(end, pool_.add_waiting(job.request, run_s, job.waiting, not_before));
  }

  const ExpectJobs& question_;
  View& view_;
  const Strategy& strategy_;
  TimePoint now_;
  Pool pool_;
  std::map<JobId, const ExpectJobs::Job*> asked_;
  std::map<JobId, double> ends_;
  Expected answer_;
};

}  // namespace

Expected expect(const ExpectJobs& question, View& view, const Strategy& strategy, TimePoint now) {
  return Outlook{question, view, strategy, now}.answer();
}

}  // namespace rota::policy
