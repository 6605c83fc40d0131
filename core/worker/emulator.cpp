#include "core/worker/emulator.hpp"

#include <algorithm>
#include <utility>

namespace rota::worker {
namespace {

/// As if by SIGTERM.
constexpr int terminated = signal_exit_base + 15;

}  // namespace

Emulator::Emulator(const Hardware& model, std::size_t count) : first_id_(raw(model.info.id)) {
  for (std::size_t nth = 0; nth < count; ++nth) {
    auto hardware = model;
    hardware.info.id = WorkerId{first_id_ + nth};
    hardware.info.name += "-" + std::to_string(nth + 1);
    hardware.info.emulated = true;
    members_.emplace_back(std::move(hardware));
  }
}

void Emulator::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  // What comes from this process is about its connection, or tells it to leave.
  if (envelope.from.role != Role::resource) {
    for (std::size_t nth = 0; nth < members_.size(); ++nth) deliver(nth, envelope, now, out);
  } else if (const auto nth = envelope.to.id - first_id_; nth < members_.size()) {
    deliver(nth, envelope, now, out);
  }
}

TimePoint Emulator::on_idle(TimePoint now, Outbox& out) {
  for (std::vector<std::size_t> due;; due.clear()) {
    while (!ends_.empty() && std::get<TimePoint>(*ends_.begin()) <= now) {
      const auto [time, nth, attempt] = *ends_.begin();
      const bool timed_out = members_[nth].tasks.at(attempt).times_out();
      end(nth, attempt, timed_out ? Outcome::timeout : Outcome::exited, now);
      empty_mail(nth, now, out);
    }
    for (auto wake = wakes_.begin(); wake != wakes_.end() && wake->first <= now; ++wake) {
      due.push_back(wake->second);
    }
    if (due.empty()) break;
    for (const auto nth : due) {
      set_wake(nth,
               std::max(members_[nth].worker.on_idle(now, members_[nth].mail), now + Duration{1}));
      empty_mail(nth, now, out);
    }
  }
  return std::min(ends_.empty() ? never : std::get<TimePoint>(*ends_.begin()),
                  wakes_.empty() ? never : wakes_.begin()->first);
}

void Emulator::set_wake(std::size_t nth, TimePoint time) {
  wakes_.erase({std::exchange(members_[nth].wake, time), nth});
  if (time != never) wakes_.emplace(time, nth);
}

void Emulator::deliver(std::size_t nth, Envelope& envelope, TimePoint now, Outbox& out) {
  members_[nth].worker.on_message(envelope, now, members_[nth].mail);
  set_wake(nth, TimePoint::min());
  empty_mail(nth, now, out);
}

void Emulator::empty_mail(std::size_t nth, TimePoint now, Outbox& out) {
  auto& member = members_[nth];
  for (auto& envelope : std::exchange(member.mail.envelopes(), {})) {
    const auto* quit = std::get_if<Quit>(&envelope.message);
    if (const auto* order = std::get_if<ToKeeper>(&envelope.message)) {
      obey(nth, *order, now);
    } else if (quit != nullptr && quit->status == 0 && ++gone_ < members_.size()) {
      continue;
    } else if (nth == 0 || !std::holds_alternative<Notice>(envelope.message)) {
      out.envelopes().push_back(std::move(envelope));  // One worker speaks for all in the log.
    }
  }
  for (auto& event : std::exchange(member.events, {})) {
    Envelope envelope{{Role::launcher}, {}, 0, std::move(event)};
    deliver(nth, envelope, now, out);
  }
}

void Emulator::obey(std::size_t nth, const ToKeeper& order, TimePoint now) {
  auto& member = members_[nth];
  const auto running = member.tasks.find(order.attempt);
  handle(
      order.order,
      [&](const Spawn& spawn) {
        Task task{order.attempt, spawn.request, spawn.runtime};
        spawn.successor ? member.successors.push_back(std::move(task))
                        : begin(nth, std::move(task), now);
      },
      [&](const Terminate&) {
        if (running != member.tasks.end()) end(nth, order.attempt, Outcome::stopped, now);
      },
      [&](const SetLimit& change) {
        if (running == member.tasks.end()) return;
        auto& task = running->second;
        ends_.erase({task.end(), nth, task.attempt});
        task.request.limit = change.limit;
        ends_.emplace(task.end(), nth, task.attempt);
      },
      [&](const Feed& feed) {
        if (!feed.bytes.empty()) member.events.push_back({order.attempt, Fed{}});
      },
      [&](const Recall&) {
        member.successors.clear();
        member.events.push_back({{}, Recalled{}});
      });
}

void Emulator::begin(std::size_t nth, Task task, TimePoint now) {
  task.start = now;
  ends_.emplace(task.end(), nth, task.attempt);
  const auto attempt = task.attempt;
  members_[nth].tasks.emplace(attempt, std::move(task));
}

void Emulator::end(std::size_t nth, AttemptId attempt, Outcome outcome, TimePoint now) {
  auto& member = members_[nth];
  const auto node = member.tasks.extract(attempt);
  const auto& task = node.mapped();
  ends_.erase({task.end(), nth, attempt});
  FromKeeper event{attempt, Result{outcome, outcome == Outcome::exited ? 0 : terminated, {}, now}};
  std::get<Result>(event.event).ran = std::min(task.end(), now) - task.start;
  auto& line = member.successors;
  if (outcome == Outcome::exited && !line.empty() && line.front().request == task.request) {
    event.successor = line.front().attempt;
    begin(nth, std::move(line.front()), now);
    line.pop_front();
  }
  member.events.push_back(std::move(event));
}

}  // namespace rota::worker
