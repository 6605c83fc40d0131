#include "core/sim/workers.hpp"

#include <algorithm>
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
  for (const auto attempt : orders.stops)
    stop(worker, attempt, std::ranges::count(orders.warned, attempt) > 0, now);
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
  const bool is_first_rank = attempt.parts.front().worker == worker;
  if (order.program.options->fail_fast || attempt.is_preemptible())
    stoppable_[{attempt.id, index_of(worker)}] = {task, is_first_rank};
  if (is_first_rank) writer_.record_start(task, attempt, index_of);
}

void ReplayWorkers::stop(WorkerId worker, AttemptId attempt, bool is_preempted, TimePoint now) {
  const auto rank = stoppable_.extract({attempt, index_of(worker)});
  if (!rank) return;
  stopped_.insert(rank.key());
  report_exit(
      {.time = now, .attempt = attempt, .worker = index_of(worker), .outcome = Outcome::stopped});
  const auto [task, is_first_rank] = rank.mapped();
  if (!is_first_rank) return;
  writer_.record_end(task, now);
  if (is_preempted)
    schedule().preempted.emplace_back(task, std::exchange(schedule().tasks[task], {}));
}

TimePoint ReplayWorkers::next_end() {
  while (!stopped_.empty() && stopped_.erase({ends_.top().attempt, ends_.top().worker}) > 0)
    ends_.pop();
  return ends_.empty() ? never : ends_.top().time;
}

void ReplayWorkers::end_due_tasks(TimePoint now) {
  while (next_end() <= now) {
    const auto& end = ends_.top();
    writer_.record_end(end.task, end.time);
    stoppable_.erase({end.attempt, end.worker});
    report_exit(end);
    ends_.pop();
  }
}

void ReplayWorkers::report_exit(const End& end) {
  auto& exits = workers_[end.worker].unreported_exits;
  if (exits.empty()) with_exits_.push_back(end.worker);
  exits.push_back({.attempt = end.attempt, .result = {.outcome = end.outcome, .end = end.time}});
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
