#pragma once

#include <poll.h>

#include <span>

#include "keeper/spawn.hpp"
#include "keeper/worker_link.hpp"

namespace rota::keeper {

/// Relays a task's output to the worker, and its standard input from the worker. Output stays in
/// the task's pipes while the worker has given no credit for it, so the task's writes then block.
class TaskStreams {
 public:
  TaskStreams(AttemptId attempt, TaskPipes pipes, const Spawn& spawn, WorkerLink& link);

  /// Gives an interpreter's further output to its next call. The keeper then writes the files of
  /// `--output` and `--error` itself. Throws `Error` if it cannot open them.
  void begin_call(AttemptId attempt, const Spawn& spawn);
  /// Drops all that an idle interpreter prints.
  void end_call();

  /// Fills in what to wait for on the task's stdout, stderr and stdin.
  void prepare_poll(std::span<pollfd, 3> watched) const;
  void on_poll(std::span<const pollfd, 3> watched);
  void add_credit(std::uint64_t bytes) { credit_bytes_ += static_cast<std::int64_t>(bytes); }
  /// Takes the next piece of input. An empty piece closes the task's standard input.
  void feed(std::string bytes);
  /// Relays what the task has left in its pipes, with or without credit.
  void drain_output();
  /// Returns how much the task has printed, including what was dropped for its limit.
  const StreamBytes& printed() const { return printed_; }

 private:
  /// Returns whether there was any output.
  bool read_output(Stream stream);
  void write_input();

  AttemptId attempt_;
  TaskPipes pipes_;
  std::array<os::Fd, 2> files_;  ///< Only a call has these.
  WorkerLink& link_;
  std::uint64_t limit_bytes_;
  std::int64_t credit_bytes_;
  StreamBytes printed_{};
  std::string input_;
};

}  // namespace rota::keeper
