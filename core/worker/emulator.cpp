#include "core/worker/emulator.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

/// A task that is stopped gets the exit code of a process that SIGTERM has killed.
constexpr int terminated = signal_exit_base + 15;

}  // namespace

Emulator::Emulator(const Hardware& model, std::size_t count)
    : first_id_(raw(model.info.id)), new_slice_id_(ids_after(model.info.id, count)) {
  for (std::size_t nth = 0; nth < count; ++nth) {
    auto hardware = model;
    hardware.info.id = WorkerId{first_id_ + nth};
    hardware.info.name += "-" + std::to_string(nth + 1);
    hardware.info.emulated = true;
    workers_.emplace_back(std::move(hardware), [this, nth] {
      const auto id = new_slice_id_();
      owners_of_slices_[id] = nth;
      return id;
    });
  }
}

void Emulator::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  // A message from this process is about the connection or says to leave, so every worker gets it.
  if (envelope.from.role != Role::resource) {
    for (std::size_t nth = 0; nth < workers_.size(); ++nth) deliver(nth, envelope, now, out);
  } else if (const auto nth = envelope.to.id - first_id_; nth < workers_.size()) {
    deliver(nth, envelope, now, out);
  } else if (const auto owner = owners_of_slices_.find(WorkerId{envelope.to.id});
             owner != owners_of_slices_.end()) {
    deliver(owner->second, envelope, now, out);
  }
  end_due_tasks(now, out);
}

void Emulator::end_due_tasks(TimePoint now, Outbox& out) {
  while (!ends_.empty() && std::get<TimePoint>(*ends_.begin()) <= now) {
    const auto [time, nth, attempt] = *ends_.begin();
    const bool timed_out = existing(workers_[nth].tasks, attempt).times_out();
    end_task(nth, attempt, timed_out ? Outcome::timeout : Outcome::exited, now);
    drain_outbox(nth, now, out);
  }
}

TimePoint Emulator::on_idle(TimePoint now, Outbox& out) {
  for (std::vector<std::size_t> due;; due.clear()) {
    end_due_tasks(now, out);
    for (auto wake = wakes_.begin(); wake != wakes_.end() && wake->first <= now; ++wake) {
      due.push_back(wake->second);
    }
    if (due.empty()) break;
    for (const auto nth : due) {
      set_wake(nth, std::max(workers_[nth].worker.on_idle(now, outbox_), now + Duration{1}));
      drain_outbox(nth, now, out);
    }
  }
  return std::min(ends_.empty() ? never : std::get<TimePoint>(*ends_.begin()),
                  wakes_.empty() ? never : wakes_.begin()->first);
}

void Emulator::check_invariants() const {
  std::size_t tasks = 0;
  for (std::size_t nth = 0; nth < workers_.size(); ++nth) {
    const auto& emulated = workers_[nth];
    emulated.worker.check_invariants();
    ROTA_ASSERT(emulated.wake == never || wakes_.contains({emulated.wake, nth}));
    for (const auto& [attempt, task] : emulated.tasks)
      ROTA_ASSERT(ends_.contains({task.end(), nth, attempt}));
    tasks += emulated.tasks.size();
  }
  ROTA_ASSERT(ends_.size() == tasks);
}

void Emulator::set_wake(std::size_t nth, TimePoint time) {
  if (workers_[nth].wake == time) return;
  wakes_.erase({std::exchange(workers_[nth].wake, time), nth});
  if (time != never) wakes_.emplace(time, nth);
}

void Emulator::deliver(std::size_t nth, Envelope& envelope, TimePoint now, Outbox& out) {
  workers_[nth].worker.on_message(envelope, now, outbox_);
  set_wake(nth, TimePoint::min());
  drain_outbox(nth, now, out);
}

void Emulator::drain_outbox(std::size_t nth, TimePoint now, Outbox& out) {
  auto& emulated = workers_[nth];
  for (auto& envelope : outbox_.envelopes()) {
    const auto* quit = std::get_if<Quit>(&envelope.message);
    if (const auto* order = std::get_if<ToKeeper>(&envelope.message)) {
      on_order(nth, *order, now);
    } else if (quit != nullptr && quit->status == 0 && ++quit_count_ < workers_.size()) {
      continue;  // The process quits only when its last worker has.
    } else if (nth == 0 || !std::holds_alternative<Notice>(envelope.message)) {
      // Only the first worker's notices are logged, because the others would repeat them.
      out.envelopes().push_back(std::move(envelope));
    }
  }
  outbox_.envelopes().clear();
  for (auto& event : std::exchange(emulated.events, {})) {
    Envelope envelope{.from = {Role::launcher}, .message = std::move(event)};
    deliver(nth, envelope, now, out);
  }
}

void Emulator::on_order(std::size_t nth, const ToKeeper& order, TimePoint now) {
  auto& emulated = workers_[nth];
  const auto running = emulated.tasks.find(order.attempt);
  handle(
      order.order,
      [&](const Spawn& spawn) {
        Task task{.attempt = order.attempt,
                  .request = spawn.request,
                  .runtime = spawn.runtime,
                  .successor_queue = spawn.successor_queue,
                  .has_headroom = spawn.has_headroom};
        if (spawn.successor) {
          emulated.successors[spawn.successor_queue].push_back(std::move(task));
        } else {
          start_task(nth, std::move(task), now);
        }
      },
      [&](const Terminate&) {
        if (running != emulated.tasks.end()) end_task(nth, order.attempt, Outcome::stopped, now);
      },
      [&](const SetLimit& change) {
        if (running == emulated.tasks.end()) return;
        auto& task = running->second;
        ends_.erase({task.end(), nth, task.attempt});
        task.request.limit = change.limit;
        ends_.emplace(task.end(), nth, task.attempt);
      },
      [&](const Feed& feed) {
        if (!feed.bytes.empty()) emulated.events.push_back({order.attempt, Fed{}});
      },
      [&](const Recall& recall) {
        emulated.successors.erase(recall.successor_queue);
        emulated.events.push_back({.event = Recalled{recall.successor_queue}});
      });
}

void Emulator::start_task(std::size_t nth, Task task, TimePoint now) {
  task.start = now;
  ends_.emplace(task.end(), nth, task.attempt);
  const auto attempt = task.attempt;
  workers_[nth].tasks.emplace(attempt, std::move(task));
}

void Emulator::end_task(std::size_t nth, AttemptId attempt, Outcome outcome, TimePoint now) {
  auto& emulated = workers_[nth];
  const auto node = emulated.tasks.extract(find_existing(emulated.tasks, attempt));
  const auto& task = node.mapped();
  ends_.erase({task.end(), nth, attempt});
  FromKeeper event{.attempt = attempt,
                   .event = Result{.outcome = outcome,
                                   .exit_code = outcome == Outcome::exited ? 0 : terminated,
                                   .end = now,
                                   .ran = std::min(task.end(), now) - task.start}};
  auto& queued = emulated.successors[task.successor_queue];
  if (outcome == Outcome::exited && !queued.empty() &&
      may_follow(queued.front().request, queued.front().has_headroom, task.request)) {
    event.successor = queued.front().attempt;
    start_task(nth, std::move(queued.front()), now);
    queued.pop_front();
  }
  emulated.events.push_back(std::move(event));
}

}  // namespace rota::worker
