#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include <set>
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
  GpuGate(std::vector<GpuDevice> devices, std::function<void(const ToKeeper&)> to_launcher,
          std::function<void(FromKeeper)> to_worker);
  GpuGate(const GpuGate&) = delete;
  GpuGate& operator=(const GpuGate&) = delete;
  ~GpuGate() { silence(); }

  void on_order(const ToKeeper& order);
  void on_event(FromKeeper event);
  /// Ends the gate's thread, so that no task that is still waiting will start.
  void silence();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Slots = GpuBindings::Slots;

  struct Task {
    enum class Phase : std::uint8_t { waiting, starting, running };
    Phase phase = Phase::waiting;
    Slots bound;    ///< The task has devices for these slots.
    Slots missing;  ///< It still needs devices for these.
    keeper::PlaceInLine place = 0;
    Duration explain_at = endless;  ///< At this `awake_time` the user is told why the task waits.
    std::size_t explained_bytes = 0;
    bool has_lost_interpreter = false;  ///< That news may come before the task's result.
    std::vector<ToKeeper> orders;       ///< These are held back, beginning with the task's `Spawn`.
  };

  void admit(const ToKeeper& order, Lock& lock);
  bool holds_back_successor(const Spawn& successor);
  /// Binds the task's missing slots if it can. Returns whether the task has all of its devices.
  bool acquire(Task& task, bool is_first_in_line);
  void start(AttemptId attempt, Lock& lock);
  /// Frees the task's devices, or passes them to its successor or to its idle interpreter. Returns
  /// how many bytes the gate has added to the task's output.
  std::size_t forget(AttemptId attempt, std::optional<AttemptId> successor,
                     bool has_interpreter = false);
  void on_interpreter_left(AttemptId last_call);
  void wake_thread();
  void serve_waiting(const std::stop_token& stop);
  /// Starts one waiting task, or explains one wait. Returns false if there is nothing to do.
  bool serve_one(Lock& lock);

  std::function<void(const ToKeeper&)> to_launcher_;
  std::function<void(FromKeeper)> to_worker_;
  std::optional<GpuBindings> bindings_;  ///< It is empty if there are no GPUs to guard.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_changed_ = false;
  std::map<AttemptId, Task> tasks_;
  std::map<AttemptId, Slots> idle_interpreters_;  ///< The key is each one's last call.
  std::deque<AttemptId> waiting_;
  std::set<std::uint32_t> held_back_queues_;  ///< No successor may enter these until a recall.
  std::jthread thread_;
};

}  // namespace rota::actors
