#pragma once

#include "keeper/interpreter_link.hpp"
#include "keeper/task_processes.hpp"

namespace rota::keeper {

/// Follows a Python interpreter from call to call. It decides whether the interpreter stays after a
/// call and may take the next one, and it adds what the interpreter has said to each result.
/// `TaskProcesses` watches the interpreter's process, as it does any task's.
class Interpreter {
 public:
  /// An interpreter has this long to exit by itself, once its link is closed.
  static constexpr Duration time_to_exit = std::chrono::seconds{1};

  Interpreter(os::Fd socket, const Spawn& first);

  const IdleInterpreter& description() const { return description_; }
  /// Says whether the idle interpreter is alive, is of the task's kind, and has room for it.
  bool can_run(const Spawn& spawn, const TaskProcesses& processes) const;
  void begin_call(AttemptId attempt, const Spawn& spawn);

  InterpreterLink& link() { return link_; }
  void on_poll(const pollfd& watched);
  bool has_replied() const { return reply_.has_value(); }
  /// Says whether the interpreter, which has replied, can wait for another call.
  bool may_stay(const TaskProcesses& processes) const;
  /// Returns the result of the call, which has been answered or whose processes are over.
  Result conclude(TaskProcesses& processes);

  bool is_idle() const { return idle_since_.has_value(); }
  /// Returns the `awake_time` at which `should_leave` must next be asked.
  Duration next_idle_check(const TaskProcesses& processes) const;
  bool should_leave(const TaskProcesses& processes);

 private:
  /// Says whether what earlier calls have left in memory is too little to matter to that call.
  bool leaves_room_for(const Spawn& spawn, const TaskProcesses& processes) const;
  /// Says whether a thread that a call has left behind uses what other tasks have been given.
  bool is_at_work(const TaskProcesses& processes);

  InterpreterLink link_;
  IdleInterpreter description_;
  Path result_folder_;
  std::optional<CallReply> reply_;
  std::optional<Duration> idle_since_;
  Duration cpu_time_{};   ///< The earlier calls have used this much.
  Duration next_look_{};  ///< An idle interpreter's use of CPU and memory is read then.
  std::optional<Duration> cpu_time_at_last_look_;
  /// The first call had this limit, and its imports and the initializer left this much in use.
  std::int64_t first_limit_bytes_;
  std::optional<std::int64_t> settled_bytes_;
};

}  // namespace rota::keeper
