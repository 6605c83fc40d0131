#include "keeper/keeper.hpp"

#include <fcntl.h>

#include <csignal>

#include "core/model/assert.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

/// A task for which the system has no process is reported after this pause, so that it is not
/// offered again at once.
constexpr int shortage_pause_ms = 100;
/// The result that a successor follows must be short, so that one write sends all of it.
constexpr std::size_t most_result_before_successor = 4096;

}  // namespace

Keeper::Keeper(Path workdir)
    : signals_(os::catch_signals({SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGHUP})),
      results_(std::move(workdir)) {
  fcntl(shared_memory_.get(), F_SETFD, FD_CLOEXEC);
}

void Keeper::run() {
  while (link_.is_open() || task_) {
    std::array<pollfd, 6> watched{};
    watched.fill({.fd = -1});
    auto& worker = watched[0];
    auto& signals = watched[1];
    auto& interpreter = watched[2];
    const auto streams = std::span{watched}.last<3>();
    if (link_.is_open()) worker.fd = keeper_descriptor;
    worker.events = static_cast<short>(link_.unsent_bytes() == 0 ? POLLIN : POLLIN | POLLOUT);
    signals = {.fd = signals_.get(), .events = POLLIN};
    int timeout_ms = -1;
    if (task_) {
      task_->streams.prepare_poll(streams);
      if (task_->interpreter) interpreter = task_->interpreter->link().wanted_events();
      const auto check = task_->is_idle() ? task_->interpreter->next_idle_check(task_->processes)
                                          : task_->processes.next_check();
      timeout_ms = os::poll_timeout_ms(check - os::awake_time());
    }
    poll(watched.data(), watched.size(), timeout_ms);

    // While a task runs, nothing that the keeper does keeps the next one waiting.
    const os::Busy busy{Work::reap, !task_ || signals.revents != 0 || interpreter.revents != 0
                                        ? SerialUnit::slot
                                        : SerialUnit::other};
    if (signals.revents != 0) on_signal(os::take_signal(signals_));
    if (task_) {
      task_->streams.on_poll(streams);
      if (task_->interpreter) task_->interpreter->on_poll(interpreter);
      tend(*task_);
    }
    if ((worker.revents & ~POLLOUT) != 0) read_orders();
    link_.flush();
  }
  remove_abandoned_workspace();
}

void Keeper::tend(Task& task) {
  auto& processes = task.processes;
  if (task.is_idle()) {
    if (!task.interpreter->should_leave(processes)) return;
    const auto attempt = task.attempt;
    dismiss(task);
    link_.report({attempt, InterpreterLeft{}});
    return;
  }
  const bool has_replied = task.interpreter && task.interpreter->has_replied();
  if (processes.is_over() ||
      (has_replied && !task.keeper_got_sigterm && task.interpreter->may_stay(processes))) {
    finish(task);
    return;
  }
  if (has_replied) {
    task.interpreter->link().close();
    processes.kill_after(Interpreter::time_to_exit);
  }
  processes.enforce_limits();
  if (const auto use = processes.take_use()) link_.report({task.attempt, *use});
}

void Keeper::dismiss(Task& task) {
  const os::Busy idle{std::nullopt};
  auto& processes = task.processes;
  task.interpreter->link().close();
  processes.kill_after(Interpreter::time_to_exit);
  for (processes.reap(); !processes.is_over(); processes.reap()) {
    processes.enforce_limits();
    pollfd signals{.fd = signals_.get(), .events = POLLIN};
    if (poll(&signals, 1, os::poll_timeout_ms(processes.next_check() - os::awake_time())) > 0)
      os::take_signal(signals_);
  }
  task_.reset();
}

void Keeper::read_orders() {
  const os::Busy busy{Work::dispatch};
  link_.read_orders([this](ToKeeper message) { on_order(message); });
  if (link_.is_open() || !task_) return;
  if (task_->is_idle()) {
    dismiss(*task_);
  } else {
    task_->processes.terminate(Outcome::stopped, Duration{});
  }
}

void Keeper::on_order(ToKeeper& message) {
  if (auto* spawn = std::get_if<Spawn>(&message.order)) start(message.attempt, std::move(*spawn));
  if (!task_ || task_->attempt != message.attempt) return;
  if (task_->is_idle()) {
    if (!std::holds_alternative<Dismiss>(message.order)) return;
    task_->interpreter->link().close();
    tend(*task_);
    return;
  }
  auto& processes = task_->processes;
  if (const auto* order = std::get_if<Terminate>(&message.order)) {
    const auto grace = order->at_once ? Duration{} : processes.spawn().request.grace;
    if (order->warns) processes.warn_of_stop(grace);
    processes.terminate(Outcome::stopped, grace);
    if (order->reruns) processes.count_as_stopped();
  } else if (const auto* signal = std::get_if<Signal>(&message.order)) {
    processes.pass_on(*signal);
  } else if (const auto* change = std::get_if<SetLimit>(&message.order)) {
    processes.set_time_limit(change->limit);
  } else if (auto* bounds = std::get_if<Confine>(&message.order)) {
    processes.confine(std::move(*bounds));
  } else if (const auto* credit = std::get_if<Credit>(&message.order)) {
    task_->streams.add_credit(credit->bytes);
  } else if (auto* feed = std::get_if<Feed>(&message.order)) {
    task_->streams.feed(std::move(feed->bytes));
  }
}

// A signal to a whole allocation or service reaches the worker too, so the keeper only notes it.
void Keeper::on_signal(int signal) {
  if (!task_) return;
  if (signal == SIGTERM) task_->keeper_got_sigterm = true;
  if (signal == SIGCHLD) task_->processes.reap();
}

void Keeper::start(AttemptId attempt, Spawn spawn) {
  const os::Busy busy{Work::launch, SerialUnit::slot};
  if (spawn.input_bytes) workspace_ = Path{spawn.cwd}.parent_path();
  if (task_) {
    ROTA_ASSERT(task_->is_idle());
    auto& processes = task_->processes;
    if (!spawn.successor) processes.reap();
    // `take_successor` has checked a successor already.
    if (spawn.successor || task_->interpreter->can_run(spawn, processes)) {
      processes.begin_call(std::move(spawn));
      begin_call(*task_, attempt);
      return;
    }
    dismiss(*task_);
  }
  if (spawn.call && !spawn.call->workspace.empty()) workspace_ = spawn.call->workspace;
  memory_.begin(spawn);
  if (job_folder_ && !(spawn.slurm && job_folder_->suits(*spawn.slurm))) job_folder_.reset();
  auto process = spawn_task(spawn, results_.next_path(), memory_, job_folder_);
  if (process.failure) {
    job_folder_.reset();
    report_failed_start(attempt, std::move(*process.failure), process.error_file);
    return;
  }
  TaskStreams streams{attempt, std::move(process.pipes), spawn, link_};
  std::optional<Interpreter> interpreter;
  if (spawn.call) interpreter.emplace(std::move(process.interpreter_socket), spawn);
  task_.emplace(Task{.attempt = attempt,
                     .streams = std::move(streams),
                     .processes = {std::move(spawn), std::move(process), memory_},
                     .interpreter = std::move(interpreter)});
  if (task_->interpreter) begin_call(*task_, attempt);
}

void Keeper::begin_call(Task& task, AttemptId attempt) {
  const auto& spawn = task.processes.spawn();
  task.attempt = attempt;
  task.keeper_got_sigterm = false;
  try {
    task.streams.begin_call(attempt, spawn);
  } catch (const Error& error) {
    dismiss(task);
    report_failed_start(
        attempt,
        {.outcome = Outcome::launch_failed, .exit_code = cannot_execute, .message = error.what()},
        os::Fd{});
    return;
  }
  task.interpreter->begin_call(attempt, spawn);
}

void Keeper::report_failed_start(AttemptId attempt, Result failure, const os::Fd& error_file) {
  const auto line = "rota: " + failure.message + "\n";
  if (failure.outcome == Outcome::unstarted) {
    const os::Busy idle{std::nullopt};
    poll(nullptr, 0, shortage_pause_ms);
  } else if (!error_file || !os::write_all(error_file.get(), line)) {
    link_.report({attempt, Printed{Stream::err, line}});
    failure.printed[raw(Stream::err)] = line.size();
  }
  failure.end = os::steady_now();
  link_.report({.attempt = attempt, .event = std::move(failure), .costs = share(os::take_costs())});
}

void Keeper::finish(Task& task) {
  task.streams.drain_output();
  auto result =
      task.interpreter ? task.interpreter->conclude(task.processes) : task.processes.conclude();
  result.printed = task.streams.printed();
  result.file = results_.take();
  if (!task.processes.was_ended() && result.is_failure() && was_ended_from_outside(task, result)) {
    result.outcome = Outcome::lost;
    result.message = "its worker's processes were all told to end";
  }
  if (job_folder_ && !job_folder_->take_back()) job_folder_.reset();
  const bool has_files = result.value && !result.value->stored.empty();
  // A result with files is late, and the instance must hear of it before a successor's start.
  auto next = has_files ? std::nullopt : take_successor(task, result);
  if (!next) {
    job_folder_.reset();
    link_.report({.attempt = task.attempt,
                  .event = std::move(result),
                  .costs = share(os::take_costs()),
                  .interpreter = task.is_idle() ? share(task.interpreter->description()) : nullptr,
                  .home = has_files ? share(task.processes.spawn().call->home) : nullptr});
  }
  if (task.is_idle()) {
    task.streams.end_call();
  } else {
    task_.reset();
  }
  if (next) start(next->attempt, std::move(std::get<Spawn>(next->order)));
}

bool Keeper::was_ended_from_outside(Task& task, const Result& result) {
  // Processes are signalled one after another, so the keeper's own SIGTERM may be on its way.
  constexpr int sigterm_patience_ms = 100;
  pollfd signals{.fd = signals_.get(), .events = POLLIN};
  while (!task.keeper_got_sigterm && result.exit_code == signal_exit_base + SIGTERM) {
    if (const os::Busy idle{std::nullopt}; poll(&signals, 1, sigterm_patience_ms) <= 0) break;
    task.keeper_got_sigterm = os::take_signal(signals_) == SIGTERM;
  }
  return task.keeper_got_sigterm;
}

// The successor is taken and the result is sent under the queue's lock. So a worker that has
// cleared the queue finds in its sockets the news of every successor that has started.
std::optional<ToKeeper> Keeper::take_successor(Task& task, Result result) {
  auto& ended = task.processes.spawn();
  if (!successors_ || successors_->number() != ended.successor_queue)
    successors_.emplace(shared_memory_, ended.successor_queue, SuccessorQueue::Use::open);
  if (ended.fail_fast && result.is_failure()) successors_->clear();
  link_.flush();
  if (task.processes.was_ended() || result.outcome == Outcome::lost || ended.input_bytes ||
      link_.unsent_bytes() > 0 ||
      (result.file && result.file->bytes.size() > most_result_before_successor) ||
      result.printed[0] + result.printed[1] > most_output_before_successor) {
    return std::nullopt;
  }
  ToKeeper next;
  const bool is_taken = successors_->take([&](std::string_view item) {
    next = transport::decode<ToKeeper>(item);
    const auto& successor = std::get<Spawn>(next.order);
    // The launcher may know of an idle interpreter that suits the successor better.
    const bool fits_here =
        task.is_idle() ? task.interpreter->can_run(successor, task.processes) : !successor.call;
    if (!fits_here || !successor.may_follow(ended.request)) return false;
    // This is also the successor's start. The lock keeps the times of the starts in their order.
    result.end = os::steady_now();
    return link_.send_now({.attempt = task.attempt,
                           .event = result,
                           .successor = next.attempt,
                           .costs = share(os::take_costs())});
  });
  if (!is_taken) return std::nullopt;
  auto& spawn = std::get<Spawn>(next.order);
  spawn.cpus = ended.cpus;
  spawn.gpus.visible = ended.gpus.visible;
  spawn.gpus.locks = ended.gpus.locks;
  return next;
}

// A worker holds its workspace's lock until it has removed the workspace, unless it is killed.
void Keeper::remove_abandoned_workspace() const {
  // The kernel may close a killed worker's socket a moment before it releases the lock.
  constexpr Duration lock_patience = std::chrono::milliseconds{50};
  if (!workspace_.empty() &&
      os::wait_until([this] { return !os::is_locked(workspace_ / "lock"); }, lock_patience))
    os::remove_tree(workspace_);
}

}  // namespace rota::keeper
