#pragma once

#include "keeper/successor_queue.hpp"
#include "keeper/task_processes.hpp"
#include "keeper/task_streams.hpp"

namespace rota::keeper {

/// Runs the loop of a keeper, which runs one task at a time for a worker and is reused for the
/// next. When a task ends, the keeper starts a queued successor by itself if it can. If the worker
/// dies, the keeper kills its task and exits. Invariant: a task's result is its last event, and is
/// reported only when none of its processes is left.
class Keeper {
 public:
  Keeper();

  void run();

 private:
  struct Task {
    AttemptId attempt{};
    TaskStreams streams;
    TaskProcesses processes;
    bool keeper_got_sigterm = false;  ///< If so, the task probably got one too.
  };

  void read_orders();
  void on_order(ToKeeper& message);
  void on_signal(int signal);
  void start(AttemptId attempt, Spawn spawn);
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
  std::optional<Task> task_;
  Path workspace_;  ///< This is the worker's folder for sandboxes, once a task has run in one.
};

}  // namespace rota::keeper
