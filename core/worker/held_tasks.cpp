#include "core/worker/held_tasks.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

/// After this many failures in a row, the instance must decide whether the worker gets more tasks.
constexpr std::int64_t most_failures_with_successors = 3;

/// A task with a terminal runs only this far ahead of its reader, so that Ctrl-C ends a flood soon.
constexpr std::uint64_t terminal_credit_bytes = std::uint64_t{256} << 10U;

/// Returns how much unconfirmed output a task may have before its writes block.
std::uint64_t output_credit(const Resources& capacity) {
  constexpr std::int64_t mib = std::int64_t{1} << 20U;
  const auto cpus = std::max<std::int64_t>(capacity.cpus_milli / whole, 1);
  return static_cast<std::uint64_t>(std::clamp(512 * mib / cpus, 4 * mib, 64 * mib));
}

}  // namespace

void HeldTasks::on_orders(Orders& orders, TimePoint now, Outbox& out) {
  for (auto& attempt : orders.resized_attempts) on_new_allocation(attempt, out);
  for (auto& launch : orders.launches) on_launch(launch, now, out);
  for (const auto& [lease, more] : orders.grants) on_grant(lease, more, out);
  on_successors(orders.successors, now, out);
  if (orders.recall) recall_successors(out);
  for (const auto& [attempt, signal] : orders.signals)
    out.send(Role::launcher, ToKeeper{attempt, signal});
  for (const auto attempt : orders.stops) {
    const bool warns = std::ranges::find(orders.warned, attempt) != orders.warned.end();
    const bool reruns = std::ranges::find(orders.reruns, attempt) != orders.reruns.end();
    out.send(Role::launcher, ToKeeper{attempt, Terminate{.warns = warns, .reruns = reruns}});
  }
  for (const auto& [attempt, limit] : orders.limits) on_new_limit(attempt, limit, out);
  for (auto& input : orders.input) on_input(input, out);
  for (const auto& receipt : orders.receipts) {
    auto* task = find(receipt.attempt);
    if (task == nullptr) continue;
    const auto freed = task->output.confirm(receipt.sequence);
    if (!task->result) out.send(Role::launcher, ToKeeper{receipt.attempt, Credit{freed}});
    report_progress(*task, now);
  }
  for (const auto attempt : orders.recorded) {
    const auto* task = find(attempt);
    if (task != nullptr && task->result) tasks_.erase(attempt);
    lifetime_.on_busy(now);
  }
}

void HeldTasks::on_session_opened(Duration clock_step, TimePoint now) {
  for (auto& [id, task] : tasks_) {
    task.attempt.start += clock_step;
    if (task.has_vacated && !task.result) report_.add_vacated(id, now);
    task.output.rewind();
    task.is_reported = false;
    task.successor.reset();
    if (task.input.is_wanted()) ask_for_input(task, now);
    if (task.use && !task.result) report_.add_use(id, *task.use, now);
    report_progress(task, now);
  }
}

Spawn HeldTasks::describe(const Launch& launch, std::uint32_t rank) const {
  const auto start = wall_clock_.at(launch.attempt.start - session_.clock_offset());
  auto spawn = describe_process(launch, rank, hardware_, instance_, start);
  spawn.output.credit_bytes = launch.program.options->process.has_terminal
                                  ? terminal_credit_bytes
                                  : output_credit(hardware_.info.capacity);
  return spawn;
}

void HeldTasks::on_launch(Launch& launch, TimePoint now, Outbox& out) {
  const auto id = launch.attempt.id;
  const auto& parts = launch.attempt.parts;
  const auto part = std::ranges::find(parts, hardware_.info.id, &Part::worker);
  if (part == parts.end() || tasks_.contains(id)) return;
  auto& task = tasks_[id];
  task.rank = static_cast<std::uint32_t>(part - parts.begin());
  task.fail_fast = launch.program.options->fail_fast;
  task.has_terminal = launch.program.options->process.has_terminal;
  auto spawn = describe(launch, task.rank);
  task.attempt = std::move(launch.attempt);
  if (lifetime_.is_leaving()) {
    task.result = Result{.outcome = Outcome::unstarted, .end = now};
    report_progress(task, now);
    return;
  }
  if (spawn.takes_input) ask_for_input(task, now);
  // The command of an elastic child is placed as a task, but keeps no room.
  task.has_vacated = task.attempt.child != InstanceId{} && !task.attempt.is_lease();
  if (task.has_vacated) report_.add_vacated(id, now);
  ++running_;
  last_change_ = now;
  out.send(Role::launcher, ToKeeper{id, std::move(spawn)});
}

void HeldTasks::on_new_allocation(Attempt& attempt, Outbox& out) {
  auto* task = find(attempt.id);
  if (task == nullptr || attempt.part_on(hardware_.info.id) == nullptr) return;
  task->attempt = std::move(attempt);
  // The instance may not have heard yet that successors have taken over the allocation.
  const auto parts = task->attempt.parts;
  while (auto* successor = task->successor ? find(*task->successor) : nullptr) {
    task = successor;
    task->attempt.parts = parts;
  }
  confine(*task, out);
}

void HeldTasks::on_grant(AttemptId lease, const Slice& more, Outbox& out) {
  auto* task = find(lease);
  if (task == nullptr || task->attempt.lease != LeaseKind::elastic) return;
  task->attempt.change_lease(more, 1);
  confine(*task, out);
}

void HeldTasks::shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now) {
  last_change_ = now;
  existing(tasks_, lease).attempt.change_lease(given_back, -1);
  report_.add_given_back(lease, given_back, now);
}

void HeldTasks::on_new_limit(AttemptId attempt, Duration limit, Outbox& out) {
  if (auto* task = find(attempt)) {
    task->attempt.request.limit = limit;
    out.send(Role::launcher, ToKeeper{attempt, SetLimit{limit}});
  } else {
    successors_.change_limit(attempt, limit);
  }
}

void HeldTasks::confine(Task& task, Outbox& out) const {
  if (task.result) return;
  task.was_confined = true;
  auto bounds = bounds_of(task.attempt, hardware_);
  if (bounds.cpus.empty() && !task.attempt.is_lease()) bounds.cpus = hardware_.info.cpus;
  out.send(Role::launcher, ToKeeper{task.attempt.id, std::move(bounds)});
}

void HeldTasks::confine_all(Outbox& out) {
  recall_successors(out);  // Each successor would inherit the old bounds of the task before it.
  for (auto& [id, task] : tasks_) confine(task, out);
}

void HeldTasks::ask_for_input(Task& task, TimePoint now) {
  if (task.result) return;
  if (const auto wanted = task.input.ask(task.attempt)) report_.add_input_wanted(*wanted, now);
}

void HeldTasks::on_input(Input& input, Outbox& out) {
  auto* task = find(input.place.attempt);
  if (task == nullptr || !task->input.accept(input)) return;
  out.send(Role::launcher, ToKeeper{input.place.attempt, Feed{std::move(input.bytes)}});
}

void HeldTasks::on_keeper_event(FromKeeper& event, TimePoint now, Outbox& out) {
  if (std::holds_alternative<Recalled>(event.event)) on_recalled(now);
  auto* task = find(event.attempt);
  if (task == nullptr || task->result) return;
  if (const auto* use = std::get_if<TaskUse>(&event.event)) {
    task->use = *use;
    report_.add_use(event.attempt, *use, now);
    return;
  }
  last_change_ = now;
  handle(
      event.event, [&](const Fed&) { ask_for_input(*task, now); },
      [&](const Vacated&) {
        task->has_vacated = true;
        report_.add_vacated(event.attempt, now);
      },
      [&](Printed& printed) {
        task->output.add({.attempt = event.attempt,
                          .task = task->attempt.task,
                          .worker = hardware_.info.id,
                          .rank = task->rank,
                          .stream = printed.stream,
                          .bytes = share(std::move(printed.bytes))});
      },
      [&](Result& result) {
        if (lifetime_.is_leaving()) count_as_stopped(result);
        task->result = std::move(result);
        ROTA_ASSERT(running_ > 0);
        --running_;
        if (event.successor) on_successor_started(*task, *event.successor, now, out);
        failures_in_a_row_ = task->result->is_failure() ? failures_in_a_row_ + 1 : 0;
        if (failures_in_a_row_ >= (task->fail_fast ? 1 : most_failures_with_successors))
          recall_successors(out);
        lifetime_.renew_patience(now);
      });
  report_progress(*task, now);
}

void HeldTasks::report_progress(Task& task, TimePoint now) {
  if (!is_in_session() || task.is_reported) return;
  report_.add_output(task.output, now);
  if (task.has_terminal) report_.send_by(now);
  if (!task.result || !task.output.all_sent()) return;
  task.is_reported = true;
  Report::Exit exit{
      .attempt = task.attempt.id, .result = *task.result, .successor = task.successor};
  exit.result.end += session_.clock_offset();
  // While plenty of successors are queued, nothing that the instance would do is urgent.
  const bool can_wait = exit.successor && successors_.has_plenty();
  report_.add_exit(std::move(exit), !can_wait, now);
}

void HeldTasks::on_successors(std::vector<Launch>& successors, TimePoint now, Outbox& out) {
  if (successors.empty()) return;
  if (lifetime_.is_leaving() || failures_in_a_row_ >= most_failures_with_successors ||
      successors_.is_being_recalled() || !runs_task_before(successors.front())) {
    for (const auto& launch : successors) report_.add_returned(launch.attempt.id, now);
    return;
  }
  for (auto& launch : successors) {
    auto spawn = describe(launch, 0);
    spawn.successor = true;
    spawn.has_headroom = launch.has_headroom;
    // A call follows only on an interpreter that runs already, and so needs no environment.
    if (spawn.call) Words{}.swap(spawn.environment);
    const auto id = launch.attempt.id;
    successors_.add({.attempt = std::move(launch.attempt), .fail_fast = spawn.fail_fast}, now);
    out.send(Role::launcher, ToKeeper{id, std::move(spawn)});
  }
}

void HeldTasks::on_successor_started(Task& task, AttemptId successor, TimePoint now, Outbox& out) {
  ROTA_ASSERT(task.result.has_value());
  auto taken = successors_.take(successor, now);
  if (!taken) return;
  auto& next = tasks_[successor];
  next.fail_fast = taken->fail_fast;
  next.attempt = std::move(taken->attempt);
  next.attempt.parts = task.attempt.parts;
  next.attempt.start = task.result->end + session_.clock_offset();
  ++running_;
  if (is_in_session()) task.successor = successor;
  // The keeper started the successor with the limit it was queued with, and on the cores that the
  // keeper knew of then.
  if (taken->has_new_limit)
    out.send(Role::launcher, ToKeeper{successor, SetLimit{next.attempt.request.limit}});
  if (task.was_confined) confine(next, out);
  if (lifetime_.is_leaving())
    out.send(Role::launcher, ToKeeper{successor, Terminate{lifetime_.is_urgent()}});
}

void HeldTasks::recall_successors(Outbox& out) {
  if (successors_.begin_recall())
    out.send(Role::launcher, ToKeeper{.order = Recall{hardware_.successor_queue}});
}

void HeldTasks::on_recalled(TimePoint now) {
  for (const auto attempt : successors_.finish_recall()) {
    if (is_in_session()) report_.add_returned(attempt, now);
  }
  report_.send_by(now);
}

void HeldTasks::stop_all(Outbox& out) {
  recall_successors(out);
  for (auto& [id, task] : tasks_) {
    if (task.result) {
      count_as_stopped(*task.result);
    } else {
      out.send(Role::launcher, ToKeeper{id, Terminate{lifetime_.is_urgent()}});
    }
  }
  report_.count_losses_as_stopped();
}

void HeldTasks::kill_all(Outbox& out) const {
  for (const auto& [id, task] : tasks_) {
    if (!task.result) out.send(Role::launcher, ToKeeper{id, Terminate{.at_once = true}});
  }
}

void HeldTasks::forget_all() {
  ROTA_ASSERT(running_ == 0);
  tasks_.clear();
}

std::vector<Hello::Held> HeldTasks::list() const {
  std::vector<Hello::Held> held;
  held.reserve(tasks_.size());
  for (const auto& [id, task] : tasks_) {
    held.push_back({.attempt = task.attempt,
                    .ended = task.result.has_value(),
                    .never_ran = task.result && task.result->outcome == Outcome::unstarted});
  }
  return held;
}

bool HeldTasks::runs_task_before(const Launch& successor) const {
  return std::any_of(tasks_.rbegin(), tasks_.rend(), [&](const auto& entry) {
    return !entry.second.result && may_follow(successor.attempt.request, successor.has_headroom,
                                              entry.second.attempt.request);
  });
}

const Attempt* HeldTasks::find_attempt(AttemptId id) const {
  const auto found = tasks_.find(id);
  return found == tasks_.end() ? nullptr : &found->second.attempt;
}

HeldTasks::Task* HeldTasks::find(AttemptId attempt) {
  const auto found = tasks_.find(attempt);
  return found == tasks_.end() ? nullptr : &found->second;
}

void HeldTasks::check_invariants() const {
  successors_.check_invariants();
  const bool may_have_successors =
      (is_in_session() && !lifetime_.is_leaving()) || session_.phase() == Session::Phase::gone;
  ROTA_ASSERT(may_have_successors || successors_.expiry() == never);
  std::size_t running = 0;
  for (const auto& [id, task] : tasks_) {
    task.output.check_invariants();
    ROTA_ASSERT(task.attempt.id == id && task.attempt.part_on(hardware_.info.id) != nullptr);
    ROTA_ASSERT(!task.is_reported || (task.result && task.output.all_sent()));
    ROTA_ASSERT(!task.successor || task.result);
    if (!task.result) ++running;
  }
  ROTA_ASSERT(running == running_);
}

}  // namespace rota::worker
