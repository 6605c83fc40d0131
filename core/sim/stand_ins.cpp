#include "core/sim/stand_ins.hpp"

#include <utility>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::sim {
namespace {

constexpr std::uint64_t session = 1;
/// Well within what a `TimePoint` can hold, even with long limits on top.
constexpr TimePoint end_of_time{std::chrono::years{10'000}};

WorkerId id_of(std::size_t worker) { return WorkerId{worker + 1}; }
std::uint32_t place_of(WorkerId id) { return static_cast<std::uint32_t>(raw(id) - 1); }

}  // namespace

StandIns::StandIns(const Workload& workload, const Arrivals& arrivals)
    : workload_(workload), arrivals_(arrivals), workers_(workload.workers.size()) {
  std::uint32_t tasks = 0;
  first_task_.reserve(workload.jobs.size());
  for (const auto& job : workload.jobs) {
    first_task_.push_back(std::exchange(tasks, tasks + job.options->indices.tasks()));
    if (tasks > Workload::most_tasks)
      throw InputError("a replay holds at most " + counted(Workload::most_tasks, "task"));
  }
  schedule_.tasks.resize(tasks);
  schedule_.seats.reserve(tasks);
}

void StandIns::greet(std::vector<Envelope>& mail) const {
  for (std::size_t nth = 0; nth < workers_.size(); ++nth) {
    Hello hello{session, workload_.workers[nth], {}};
    hello.worker.id = id_of(nth);
    mail.push_back({Address::of(id_of(nth)), {Role::resource}, 0, std::move(hello)});
  }
}

void StandIns::obey(WorkerId worker, const Orders& orders, TimePoint now) {
  for (const auto& launch : orders.launches) {
    const auto& attempt = launch.attempt;
    const auto job = arrivals_.place_of(attempt.task.job);
    const auto task = first_task_[job] + attempt.task.position;
    const auto runtime = workload_.jobs[job].runtime_of(attempt.task.position);
    const auto limit = attempt.request.limit;
    const auto end = after(now, std::min(runtime, limit));
    if (end > end_of_time) throw InputError("this workload would run for over 10,000 years");
    ends_.push({end, attempt.id, task, place_of(worker),
                runtime > limit ? Outcome::timeout : Outcome::exited});
    if (launch.program.options->fail_fast) stoppable_[attempt.id] = {task, attempt.parts};
    if (attempt.parts.front().worker == worker) record_start(task, attempt);
  }
  for (const auto attempt : orders.stops) {
    const auto node = stoppable_.extract(attempt);
    if (!node) continue;
    const auto& [task, parts] = node.mapped();
    for (const auto& part : parts)
      end_task({now, attempt, task, place_of(part.worker), Outcome::stopped});
  }
}

void StandIns::record_start(std::uint32_t task, const Attempt& attempt) {
  auto& seats = schedule_.seats;
  const auto first = static_cast<std::uint32_t>(seats.size());
  for (const auto& part : attempt.parts) {
    if (part.gpus.empty()) seats.push_back({place_of(part.worker)});
    for (const auto gpu : part.gpus) seats.push_back({place_of(part.worker), gpu});
  }
  schedule_.tasks[task] = {attempt.start.time_since_epoch(), endless, first,
                           static_cast<std::uint32_t>(seats.size()) - first, attempt.backfilled};
}

TimePoint StandIns::next_end() {
  // A task that was stopped has left its own end behind.
  while (!ends_.empty() && TimePoint{schedule_.tasks[ends_.top().task].end} < ends_.top().time)
    ends_.pop();
  return ends_.empty() ? never : ends_.top().time;
}

void StandIns::end_tasks(TimePoint now) {
  for (; next_end() <= now; ends_.pop()) end_task(ends_.top());
}

void StandIns::end_task(const End& end) {
  schedule_.tasks[end.task].end = end.time.time_since_epoch();
  auto& exits = workers_[end.worker].exits;
  if (exits.empty()) reporting_.push_back(end.worker);
  exits.push_back({end.attempt, {.outcome = end.outcome, .end = end.time}, {}});
  stoppable_.erase(end.attempt);
}

void StandIns::report(std::vector<Envelope>& mail) {
  for (const auto nth : reporting_) {
    auto& [sent, exits] = workers_[nth];
    mail.emplace_back(
        Address::of(id_of(nth)), Address{Role::resource}, std::uint64_t{},
        Report{.session = session, .sequence = sent.take(), .exits = std::exchange(exits, {})});
  }
  reporting_.clear();
}

}  // namespace rota::sim
