#pragma once

#include "keeper/interpreter.hpp"
#include "keeper/result_folder.hpp"
#include "keeper/successor_queue.hpp"
#include "keeper/task_processes.hpp"
#include "keeper/task_streams.hpp"

namespace rota::keeper {

/// Runs the loop of a keeper, which runs one task at a time for a worker and is reused for the
/// next. When a task ends, the keeper starts a queued successor by itself if it can. If the worker
/// dies, the keeper kills its task and exits. The interpreter of a call may stay, and
/// take the next call. Invariant: a task's result is its last event, and is reported only when none
/// of its processes is left but such an interpreter.
class Keeper {
 public:
  explicit Keeper(Path workdir);

  void run();

 private:
  struct Task {
    AttemptId attempt{};
    TaskStreams streams;
    TaskProcesses processes;
    bool keeper_got_sigterm = false;         ///< If so, the task probably got one too.
    std::optional<Interpreter> interpreter;  ///< It is empty unless the task is a call.

    /// Says whether the task has ended, and only its interpreter is left.
    bool is_idle() const { return interpreter && interpreter->is_idle(); }
  };

  void read_orders();
  void on_order(ToKeeper& message);
  void on_signal(int signal);
  void tend(Task& task);
  void start(AttemptId attempt, Spawn spawn);
  void begin_call(Task& task, AttemptId attempt);
  /// Ends the idle interpreter, and returns once none of its processes is left.
  void dismiss(Task& task);
  void report_failed_start(AttemptId attempt, Result failure, const os::Fd& error_file);
  void finish(Task& task);
  /// Returns whether the task was ended by a signal to all of its worker's processes.
  bool was_ended_from_outside(Task& task, const Result& result);
  /// Takes the next successor, if it may follow this task, and then sends the task's result too.
  std::optional<ToKeeper> take_successor(Task& task, Result result);
  void remove_abandoned_workspace() const;

  os::Fd signals_;
  os::Fd shared_memory_{SuccessorQueue::inherited_descriptor};
  std::optional<SuccessorQueue> successors_;  ///< This is the queue of the latest task.
  MemoryWatch memory_;
  WorkerLink link_;
  ResultFolder results_;
  /// A Slurm job has this while it runs, and may leave it to a successor.
  std::optional<JobFolder> job_folder_;
  std::optional<Task> task_;
  Path workspace_;  ///< This is the worker's folder for sandboxes, once a task has run in one.
};

}  // namespace rota::keeper
