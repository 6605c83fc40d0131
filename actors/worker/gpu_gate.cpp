#include "actors/worker/gpu_gate.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "actors/worker/gpu_detection.hpp"
#include "core/model/assert.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

/// The gate polls this often, because nothing announces that another process has dropped a lock.
constexpr Duration gpu_retry_interval = std::chrono::milliseconds{50};
constexpr Duration unexplained_gpu_wait = std::chrono::seconds{2};
constexpr std::string_view gpu_wait_explanation =
    "rota: waiting for a GPU that another of your instances is using\n";

}  // namespace

GpuGate::GpuGate(std::vector<GpuDevice> devices, std::function<void(const ToKeeper&)> to_launcher,
                 std::function<void(FromKeeper)> to_worker)
    : to_launcher_(std::move(to_launcher)), to_worker_(std::move(to_worker)) {
  if (devices.empty()) return;
  bindings_.emplace(std::move(devices));
  thread_ = std::jthread{[this](const std::stop_token& stop) { serve_waiting(stop); }};
}

void GpuGate::silence() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void GpuGate::wake_thread() {
  has_changed_ = true;
  changed_.notify_all();
}

void GpuGate::on_order(const ToKeeper& order) {
  if (!bindings_) {
    to_launcher_(order);
    return;
  }
  Lock lock{mutex_};
  if (const auto* spawn = std::get_if<Spawn>(&order.order)) {
    if (spawn->successor && holds_back_successor(*spawn)) return;
    if (!spawn->successor && !spawn->gpus.visible.empty()) {
      admit(order, lock);
      return;
    }
  } else if (const auto* recall = std::get_if<Recall>(&order.order)) {
    held_back_queues_.erase(recall->successor_queue);
  } else if (const auto found = tasks_.find(order.attempt); found != tasks_.end()) {
    auto& task = found->second;
    if (task.phase == Task::Phase::waiting && std::holds_alternative<Terminate>(order.order)) {
      forget(order.attempt, std::nullopt);
      lock.unlock();
      to_worker_({order.attempt, Result{.outcome = Outcome::unstarted, .end = os::steady_now()}});
      return;
    }
    if (task.phase != Task::Phase::running) {
      task.orders.push_back(order);
      return;
    }
  }
  lock.unlock();
  to_launcher_(order);
}

void GpuGate::admit(const ToKeeper& order, Lock& lock) {
  const auto& spawn = std::get<Spawn>(order.order);
  auto& task = tasks_[order.attempt];
  task.missing = parse_visible_gpus(spawn.gpus.visible);
  task.place = keeper::place_in_line_for_now();
  task.explain_at = os::awake_time() + unexplained_gpu_wait;
  task.orders.push_back(order);
  if (acquire(task, waiting_.empty())) {
    start(order.attempt, lock);
  } else {
    waiting_.push_back(order.attempt);
    wake_thread();
  }
}

// A successor takes over the devices of the task before it, so a chain of successors would never
// release them to somebody who waits. A successor that is held back is later recalled, and then
// comes as a launch of its own. The successors behind it are held back too, to keep their order.
bool GpuGate::holds_back_successor(const Spawn& successor) {
  const bool is_in_the_way =
      successor.request.each.gpus_milli > 0 && (!waiting_.empty() || bindings_->is_awaited());
  if (is_in_the_way) held_back_queues_.insert(successor.successor_queue);
  return held_back_queues_.contains(successor.successor_queue);
}

bool GpuGate::acquire(Task& task, bool is_first_in_line) {
  // A task may pass the line if it shares devices that this worker has already, because that takes
  // nothing from the tasks ahead of it.
  if (!is_first_in_line && !bindings_->are_bound(task.missing)) return false;
  if (!bindings_->bind(task.missing, task.place)) return false;
  std::ranges::move(std::exchange(task.missing, {}), std::back_inserter(task.bound));
  return true;
}

void GpuGate::start(AttemptId attempt, Lock& lock) {
  auto& task = existing(tasks_, attempt);
  ROTA_ASSERT(task.phase == Task::Phase::waiting && task.missing.empty());
  task.phase = Task::Phase::starting;
  auto& spawn = std::get<Spawn>(task.orders.front().order);
  spawn.gpus.visible.clear();
  for (const auto& device : bindings_->devices_of(task.bound)) {
    spawn.gpus.visible += (spawn.gpus.visible.empty() ? "" : ",") + device.name;
    spawn.gpus.locks.push_back(device.lock);
  }
  // While the lock is released, more orders may come and the task may even end.
  for (auto found = tasks_.find(attempt); found != tasks_.end(); found = tasks_.find(attempt)) {
    const auto orders = std::exchange(found->second.orders, {});
    if (orders.empty()) {
      found->second.phase = Task::Phase::running;
      return;
    }
    lock.unlock();
    for (const auto& order : orders) to_launcher_(order);
    lock.lock();
  }
}

void GpuGate::on_event(FromKeeper event) {
  if (std::holds_alternative<InterpreterLeft>(event.event)) {
    if (bindings_) on_interpreter_left(event.attempt);
    return;
  }
  if (auto* result = std::get_if<Result>(&event.event); result != nullptr && bindings_) {
    const Lock lock{mutex_};
    result->printed[raw(Stream::err)] +=
        forget(event.attempt, event.successor, event.interpreter != nullptr);
  }
  to_worker_(std::move(event));
}

void GpuGate::on_interpreter_left(AttemptId last_call) {
  const Lock lock{mutex_};
  if (const auto task = tasks_.find(last_call); task != tasks_.end())
    task->second.has_lost_interpreter = true;
  if (const auto node = idle_interpreters_.extract(last_call)) bindings_->unbind(node.mapped());
  if (!waiting_.empty()) wake_thread();
}

std::size_t GpuGate::forget(AttemptId attempt, std::optional<AttemptId> successor,
                            bool has_interpreter) {
  auto node = tasks_.extract(attempt);
  if (!node) return 0;
  auto& task = node.mapped();
  if (successor) {
    tasks_[*successor] = {.phase = Task::Phase::running, .bound = std::move(task.bound)};
  } else if (has_interpreter && !task.has_lost_interpreter) {
    idle_interpreters_[attempt] = std::move(task.bound);
  } else {
    bindings_->unbind(task.bound);
  }
  if (!waiting_.empty()) wake_thread();
  std::erase(waiting_, attempt);
  return task.explained_bytes;
}

void GpuGate::serve_waiting(const std::stop_token& stop) {
  const auto has_changed = [this] { return has_changed_; };
  Lock lock{mutex_};
  while (!stop.stop_requested()) {
    if (serve_one(lock)) continue;
    has_changed_ = false;
    if (waiting_.empty()) {
      bindings_->wait_in_line(std::nullopt);
      changed_.wait(lock, stop, has_changed);
    } else {
      bindings_->wait_in_line(existing(tasks_, waiting_.front()).place);
      changed_.wait_for(lock, stop, gpu_retry_interval, has_changed);
    }
  }
}

bool GpuGate::serve_one(Lock& lock) {
  for (auto next = waiting_.begin(); next != waiting_.end(); ++next) {
    const auto attempt = *next;
    auto& task = existing(tasks_, attempt);
    if (acquire(task, next == waiting_.begin())) {
      waiting_.erase(next);
      start(attempt, lock);
      return true;
    }
    if (os::awake_time() >= task.explain_at) {
      task.explain_at = endless;
      task.explained_bytes = gpu_wait_explanation.size();
      lock.unlock();
      to_worker_({attempt, Printed{Stream::err, std::string{gpu_wait_explanation}}});
      lock.lock();
      return true;
    }
  }
  return false;
}

}  // namespace rota::actors
