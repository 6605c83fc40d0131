// These helpers let a test drive the parts of the policy directly, without the other machines.
#pragma once

#include "core/policy/view.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::policy::test {

using namespace rota::test;
using namespace std::chrono_literals;

inline constexpr WorkerId w1{1};
inline constexpr WorkerId w2{2};
inline constexpr WorkerId w3{3};

/// Returns the request of a job without a grace period. `place` has its placement options, if any.
inline Request request_for(std::int64_t cpus_milli, Duration limit = 1h,
                           const std::string& place = "") {
  JobSketch job{cpus_milli, limit};
  if (!place.empty()) job.place(place);
  return job.options.request;
}

/// Returns the news that an open worker has joined.
inline WorkerChanged joined(WorkerId id, std::int64_t cpus_milli, Labels labels = {}) {
  const auto name = "w" + std::to_string(raw(id));
  labels["name"] = name;
  return {.worker = id,
          .capacity = {.cpus_milli = cpus_milli},
          .open = true,
          .name = name,
          .labels = std::move(labels)};
}

inline Slot slot_on(WorkerId worker, TimePoint start = {}) {
  Slot slot{.start = start};
  slot.workers.emplace_back(worker);
  return slot;
}

/// Gives a test an empty view at time 0, and checks the view's invariants when the test ends.
class ViewFixture : public testing::Test {
 protected:
  void TearDown() override { view.check_invariants(); }

  /// Adds workers w1, w2 and so on with these CPUs, and begins a pass.
  void add_workers(std::initializer_list<std::int64_t> cpus_milli) {
    for (const auto cpus : cpus_milli) view.on_event(joined(WorkerId{workers.size() + 1}, cpus));
    view.begin_pass(timeline.now());
  }
  WaitingJob& offer(std::uint64_t job, const Request& request, std::uint32_t tasks = 1,
                    std::int32_t priority = 0) {
    view.on_ready(
        {.id = JobId{job}, .priority = priority, .request = request, .tasks = TaskSet{0, tasks}},
        1);
    return not_null(backlog.find(JobId{job}));
  }
  /// Reports that the job's first task has run on the worker since time 0. The attempt's id is the
  /// job's.
  void run(std::uint64_t job, const Request& request, WorkerId worker) {
    Attempt attempt;
    attempt.id = AttemptId{job};
    attempt.task = {.job = JobId{job}};
    attempt.request = request;
    attempt.parts = {Part{.worker = worker}};
    view.on_event(Allocated{attempt});
  }
  void finish(std::uint64_t job) { view.on_event(Freed{.attempt = AttemptId{job}}); }
  /// Returns the ids of the jobs in the order.
  std::vector<std::uint64_t> order() const {
    std::vector<std::uint64_t> ids;
    for (const auto& [key, job] : backlog.order()) ids.push_back(raw(key.job));
    return ids;
  }

  View view;
  Timeline& timeline = view.timeline();
  const WorkerTable& workers = timeline.workers();
  Matcher& matcher = timeline.matcher();
  Backlog& backlog = view.backlog();
};

}  // namespace rota::policy::test
