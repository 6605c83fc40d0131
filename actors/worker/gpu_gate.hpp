#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "actors/worker/gpu_bindings.hpp"
#include "core/messages/launching.hpp"

namespace rota::actors {

/// Stands in front of the launcher, and holds a task back until this worker has GPUs for it that
/// no other instance is using. A task's time limit counts from when its keeper starts it.
///
/// Invariants: an attempt's orders reach the launcher in the order in which they came, and neither
/// callback runs under the lock, because each may call back into this class.
class GpuGate {
 public:
  GpuGate(GpuSupply supply, std::function<void(const ToKeeper&)> to_launcher,
          std::function<void(FromKeeper)> to_worker);
  GpuGate(const GpuGate&) = delete;
  GpuGate& operator=(const GpuGate&) = delete;
  ~GpuGate() { silence(); }

  void obey(const ToKeeper& order);
  void on_event(FromKeeper event);
  /// Starts no task that is still waiting.
  void silence();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Slots = GpuBindings::Slots;

  struct Task {
    enum class Phase : std::uint8_t { waiting, starting, running };
    Phase phase = Phase::waiting;
    bool is_child = false;
    Slots bound;
    Slots missing;
    keeper::GpuTicket ticket = 0;
    Duration explain_at = endless;  ///< By `steady_time`: when to tell the user why it waits.
    std::size_t explained_bytes = 0;
    std::vector<ToKeeper> orders;  ///< Those that are held back, from its `Spawn` on.
    os::Fd device_list;            ///< A child's worker reads its devices from this file.
  };

  void admit(const ToKeeper& order, Lock& lock);
  bool holds_back(const Spawn& successor);
  void regrant(AttemptId attempt, Task& child, const Slots& slots);
  /// Returns whether the task has all of its devices.
  bool acquire(Task& task, bool is_first_in_line);
  bool list_devices(Task& child) const;
  void start(AttemptId attempt, Lock& lock);
  /// Returns what it has added to the task's output.
  std::size_t forget(AttemptId attempt, std::optional<AttemptId> successor);
  void serve_waiting();
  /// Starts one waiting task, or explains one wait. Returns false if there is nothing to do.
  bool serve_one(Lock& lock);

  std::function<void(const ToKeeper&)> to_launcher_;
  std::function<void(FromKeeper)> to_worker_;
  std::optional<GpuBindings> bindings_;  ///< Empty if there are no GPUs to guard.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<AttemptId, Task> tasks_;
  std::deque<AttemptId> waiting_;  ///< Tasks that have not started, and children that grow.
  bool holds_back_successors_ = false;
  bool is_silent_ = false;
  std::thread server_;
};

}  // namespace rota::actors
