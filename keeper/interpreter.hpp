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

  /// Says whether the interpreter is of the kind that the task needs.
  bool suits(const Spawn& spawn) const;
  /// Says whether what earlier calls have left in memory is too little to matter to that call.
  bool leaves_room_for(const Spawn& spawn, const TaskProcesses& processes) const;
  void begin_call(AttemptId attempt, const Spawn& spawn);

  InterpreterLink& link() { return link_; }
  void on_poll(const pollfd& watched);
  bool has_replied() const { return reply_.has_value(); }
  /// Says whether the interpreter, which has replied, can wait for another call.
  bool may_stay(const TaskProcesses& processes) const;
  /// Returns the result of the call, which has been answered or whose processes are over.
  Result conclude(TaskProcesses& processes);

  bool is_idle() const { return idle_since_.has_value(); }
  IdleInterpreter describe() const { return {kind_, gpus_, peak_mem_bytes_}; }
  /// Returns the `awake_time` at which `should_leave` must next be asked.
  Duration next_idle_check(const TaskProcesses& processes) const;
  bool should_leave(const TaskProcesses& processes) const;

 private:
  InterpreterLink link_;
  std::uint64_t kind_;
  std::string gpus_;
  Path result_folder_;
  std::optional<CallReply> reply_;
  std::optional<Duration> idle_since_;
  Duration cpu_time_{};  ///< The earlier calls have used this much.
  std::int64_t peak_mem_bytes_ = 0;
  /// The first call had this limit, and its imports and the initializer left this much in use.
  std::int64_t first_limit_bytes_;
  std::optional<std::int64_t> settled_bytes_;
};

}  // namespace rota::keeper
