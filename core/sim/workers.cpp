#include "core/sim/workers.hpp"

#include <utility>

#include "core/sim/timing.hpp"

namespace rota::sim {
namespace {

/// No message is lost in a replay, so each worker needs only one session.
constexpr std::uint64_t only_session = 1;

WorkerId id_of(std::size_t index) { return WorkerId{index + 1}; }
std::uint32_t index_of(WorkerId id) { return static_cast<std::uint32_t>(raw(id) - 1); }

}  // namespace

ReplayWorkers::ReplayWorkers(const Workload& workload, const ReplayClient& client)
    : workload_(workload), client_(client), writer_(workload), workers_(workload.workers.size()) {}

void ReplayWorkers::greet(std::vector<Envelope>& mail) const {
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    Hello hello{.session = only_session, .worker = workload_.workers[index]};
    hello.worker.id = id_of(index);
    mail.push_back(
        {.from = Address::of(id_of(index)), .to = {Role::resource}, .message = std::move(hello)});
  }
}

void ReplayWorkers::on_orders(WorkerId worker, const Orders& orders, TimePoint now) {
  for (const auto& order : orders.launches) launch(worker, order, now);
  for (const auto attempt : orders.stops) stop(attempt, now);
}

void ReplayWorkers::launch(WorkerId worker, const Launch& order, TimePoint now) {
  const auto& attempt = order.attempt;
  const auto job = client_.index_of(attempt.task.job);
  const auto task = writer_.task_of(job, attempt.task.position);
  const auto runtime = workload_.jobs[job].runtime_of(attempt.task.position);
  const auto limit = attempt.request.limit;
  ends_.push({.time = end_of_run(now, std::min(runtime, limit)),
              .attempt = attempt.id,
              .task = task,
              .worker = index_of(worker),
              .outcome = runtime > limit ? Outcome::timeout : Outcome::exited});
  if (order.program.options->fail_fast)
    stoppable_[attempt.id] = {.task = task, .parts = attempt.parts};
  if (attempt.parts.front().worker == worker) writer_.record_start(task, attempt, index_of);
}

// The first worker that is told to stop an attempt ends all of its ranks.
void ReplayWorkers::stop(AttemptId attempt, TimePoint now) {
  const auto node = stoppable_.extract(attempt);
  if (!node) return;
  for (const auto& part : node.mapped().parts) {
    end_task({.time = now,
              .attempt = attempt,
              .task = node.mapped().task,
              .worker = index_of(part.worker),
              .outcome = Outcome::stopped});
  }
}

TimePoint ReplayWorkers::next_end() {
  // The planned end of a task that was stopped is still among these, and is skipped.
  while (!ends_.empty() && TimePoint{schedule().tasks[ends_.top().task].end} < ends_.top().time)
    ends_.pop();
  return ends_.empty() ? never : ends_.top().time;
}

void ReplayWorkers::end_due_tasks(TimePoint now) {
  while (next_end() <= now) {
    end_task(ends_.top());
    ends_.pop();
  }
}

void ReplayWorkers::end_task(const End& end) {
  writer_.record_end(end.task, end.time);
  auto& exits = workers_[end.worker].unreported_exits;
  if (exits.empty()) with_exits_.push_back(end.worker);
  exits.push_back({.attempt = end.attempt, .result = {.outcome = end.outcome, .end = end.time}});
  stoppable_.erase(end.attempt);
}

void ReplayWorkers::report(std::vector<Envelope>& mail) {
  for (const auto index : with_exits_) {
    auto& worker = workers_[index];
    mail.emplace_back(Address::of(id_of(index)), Address{Role::resource},
                      /*request=*/std::uint64_t{},
                      Report{.session = only_session,
                             .sequence = worker.sent.take(),
                             .exits = std::exchange(worker.unreported_exits, {})});
  }
  with_exits_.clear();
}

}  // namespace rota::sim
