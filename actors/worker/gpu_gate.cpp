#include "actors/worker/gpu_gate.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "actors/worker/gpu_detection.hpp"
#include "core/model/assert.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// The gate polls this often, because nothing announces that another process has dropped a lock.
constexpr Duration gpu_retry_interval = std::chrono::milliseconds{50};
constexpr Duration unexplained_gpu_wait = std::chrono::seconds{2};
constexpr std::string_view gpu_wait_explanation =
    "rota: waiting for a GPU that another of your instances is using\n";

}  // namespace

GpuGate::GpuGate(GpuSupply supply, std::function<void(const ToKeeper&)> to_launcher,
                 std::function<void(FromKeeper)> to_worker)
    : to_launcher_(std::move(to_launcher)), to_worker_(std::move(to_worker)) {
  if (supply.detected.empty() && supply.parents_list.empty()) return;
  bindings_.emplace(std::move(supply));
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
    if (!spawn->successor && (spawn->supervises || !spawn->gpus.visible.empty())) {
      admit(order, lock);
      return;
    }
  } else if (std::holds_alternative<Recall>(order.order)) {
    holds_back_successors_ = false;
  } else if (const auto found = tasks_.find(order.attempt); found != tasks_.end()) {
    auto& task = found->second;
    if (const auto* bounds = std::get_if<Confine>(&order.order); bounds != nullptr && task.is_child)
      on_child_resized(order.attempt, task, parse_visible_gpus(bounds->visible_gpus));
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
  task.is_child = spawn.supervises;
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
  holds_back_successors_ = holds_back_successors_ || successor.supervises || is_in_the_way;
  return holds_back_successors_;
}

void GpuGate::on_child_resized(AttemptId attempt, Task& child, const Slots& slots) {
  Slots kept;
  Slots lost;
  std::ranges::partition_copy(
      child.bound, std::back_inserter(kept), std::back_inserter(lost),
      [&](const auto& slot) { return std::ranges::count(slots, slot) > 0; });
  bindings_->unbind(lost);
  child.bound = kept;
  child.missing = slots;
  std::erase_if(child.missing,
                [&](const auto& slot) { return std::ranges::count(kept, slot) > 0; });
  if (child.device_list) list_devices(child);
  if (std::ranges::count(waiting_, attempt) == 0) {
    child.place = keeper::place_in_line_for_now();
    waiting_.push_back(attempt);
  }
  wake_thread();
}

bool GpuGate::acquire(Task& task, bool is_first_in_line) {
  // A task may pass the line if it shares devices that this worker has already, because that takes
  // nothing from the tasks ahead of it.
  if (!is_first_in_line && !bindings_->are_bound(task.missing)) return false;
  if (!bindings_->bind(task.missing, task.place)) return false;
  std::ranges::move(std::exchange(task.missing, {}), std::back_inserter(task.bound));
  return !task.is_child || list_devices(task);
}

bool GpuGate::list_devices(Task& child) const {
  os::Fd list{memfd_create("rota-gpus", MFD_CLOEXEC)};
  if (!list || !os::write_all(list.get(), transport::encode(bindings_->devices_of(child.bound))))
    return false;
  // The new file takes the old one's descriptor, so a reader finds one or the other, whole.
  if (child.device_list) return dup3(list.get(), child.device_list.get(), O_CLOEXEC) >= 0;
  child.device_list = std::move(list);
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
    // A child may give a device up while it runs, so the keepers of its tasks hold the locks.
    if (!task.is_child) spawn.gpus.locks.push_back(device.lock);
  }
  if (task.is_child) {
    spawn.environment +=
        join_words({fmt::format("ROTA_GPU_LIST=/proc/{}/fd/{}", getpid(), task.device_list.get())});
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
  if (auto* result = std::get_if<Result>(&event.event); result != nullptr && bindings_) {
    const Lock lock{mutex_};
    result->printed[raw(Stream::err)] += forget(event.attempt, event.successor);
  }
  to_worker_(std::move(event));
}

std::size_t GpuGate::forget(AttemptId attempt, std::optional<AttemptId> successor) {
  auto node = tasks_.extract(attempt);
  if (!node) return 0;
  auto& task = node.mapped();
  if (successor) {
    tasks_[*successor] = {.phase = Task::Phase::running, .bound = std::move(task.bound)};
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
    const bool is_unstarted = task.phase == Task::Phase::waiting;
    if (acquire(task, next == waiting_.begin())) {
      waiting_.erase(next);
      if (is_unstarted) start(attempt, lock);
      return true;
    }
    if (is_unstarted && os::awake_time() >= task.explain_at) {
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
