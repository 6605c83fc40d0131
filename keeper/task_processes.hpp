#pragma once

#include "keeper/orphan_guard.hpp"
#include "keeper/spawn.hpp"
#include "keeper/task_timer.hpp"
#include "keeper/use_meter.hpp"

namespace rota::keeper {

/// Watches the processes of one task. It holds them to the task's limits on time, memory and disk,
/// ends them when asked, and says how the task ended. Its times are those of `awake_time`.
///
/// The keeper is a subreaper, so all that a task spawns stays below it, even after `setsid` or a
/// double fork.
/// Invariant: the task is over exactly when the keeper has no child left.
class TaskProcesses {
 public:
  TaskProcesses(Spawn spawn, SpawnedProcess first, MemoryWatch& memory);

  /// Returns the task's spawn, with its current time limit and CPUs.
  Spawn& spawn() { return spawn_; }
  const Spawn& spawn() const { return spawn_; }
  bool is_over() const { return !has_children_; }
  /// Returns whether a limit or an order has ended the task.
  bool was_ended() const { return ended_by_.has_value(); }
  /// Returns whether the first process has exited, or has been told to.
  bool is_ending() const { return kill_at_.has_value(); }
  /// Returns whether a worker waits for a GPU that the task has.
  bool is_gpu_awaited() const;
  // These two measure only the first process.
  Duration own_cpu_time() const;
  std::int64_t resident_bytes() const { return own_resident_bytes_of(first_.pid); }

  /// Holds the same processes, which are an interpreter's, to the limits of its next call.
  void begin_call(Spawn spawn);
  void note_peak_memory(std::int64_t bytes) { memory_.on_peak(bytes); }
  /// Kills what is left of the task after that time, and sends no signal before.
  void kill_after(Duration patience);

  /// Collects the processes that have exited.
  void reap();
  /// Signals the task to end, and kills what is left of it after `grace`.
  void terminate(Outcome why, Duration grace);
  /// Makes the task's result that of a stopped one, whatever else is ending it.
  void count_as_stopped() { ended_by_ = Outcome::stopped; }
  /// Sends the task's warning signal, if it has one, and puts TERM off for a part of the grace. A
  /// call of `terminate` must follow.
  void warn_of_stop(Duration grace);
  /// Sends a user's signal to each of the task's own processes.
  void pass_on(Signal signal) const;
  void set_time_limit(Duration limit);
  void confine(Confine bounds);

  /// Returns when `enforce_limits` next has something to do.
  Duration next_check() const { return std::min(next_sample_, next_deadline()); }
  void enforce_limits();
  /// Returns what the task uses, if that has changed since the last call.
  std::optional<TaskUse> take_use() { return use_meter_.take_news(); }
  /// Returns the result of a task that is over, or of a call that has been answered. It leaves out
  /// how much was printed.
  Result conclude();

 private:
  Duration next_deadline() const {
    return kill_at_ ? std::min(*kill_at_, term_at_) : timer_.next_deadline();
  }
  void end_leftovers();
  void signal_all(int signal) const;
  void ask_to_end(int signal) const;
  void forewarn(const Forewarning& warning) const;
  /// Measures the task's sandbox, if it has one and a measurement is due.
  bool is_out_of_disk();

  Spawn spawn_;
  SpawnedProcess first_;
  MemoryWatch& memory_;
  TaskTimer timer_;
  UseMeter use_meter_{timer_.started()};
  bool has_children_ = true;
  bool awaits_steps_ = false;       ///< The script has ended by itself, and its steps have not.
  std::optional<int> wait_status_;  ///< It is set once the first process has been reaped.
  std::optional<Duration> exited_at_;
  std::optional<Outcome> ended_by_;
  Duration term_at_ = endless;  ///< A task that has been warned gets TERM at this time.
  std::optional<Duration> kill_at_;
  Duration cpu_time_{};
  Duration next_sample_;  ///< The processes and their memory are sampled at this time.
  Duration next_disk_sample_{};
  std::int64_t peak_disk_bytes_ = 0;
  OrphanGuard orphan_guard_;
};

}  // namespace rota::keeper
