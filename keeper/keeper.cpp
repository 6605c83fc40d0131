// A keeper runs one task at a time for a worker, and is reused for the next.
//
// It is a subreaper, so all that a task spawns stays below it, whatever calls `setsid` or forks
// twice: when it has no child, the task is over. If the worker dies, the keeper kills its task and
// exits. It is a small program of its own, because starting a process costs more the larger the
// parent.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "keeper/channel.hpp"
#include "keeper/memory_watch.hpp"
#include "keeper/orphan_guard.hpp"
#include "keeper/spawn.hpp"
#include "keeper/successor_queue.hpp"
#include "keeper/task_timer.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

/// A process can fork between a look at the tree and the kill, so the kill is repeated.
constexpr Duration kill_interval = std::chrono::milliseconds{20};
/// A task that found no process to spare is offered again, but not at once.
constexpr int shortage_pause_ms = 100;
/// Output is left in the task's pipe while this much waits to go to the worker.
constexpr std::size_t most_unsent_bytes = std::size_t{256} << 10U;

class Keeper {
 public:
  void run() {
    while (worker_alive_ || task_) {
      const auto wanted = [](bool condition, const os::Fd& fd) {
        return condition ? fd.get() : -1;
      };
      std::array<pollfd, 5> watched{
          {{worker_alive_ ? keeper_descriptor : -1,
            static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)},
           {signals_.get(), POLLIN},
           {-1},
           {-1},
           {-1}}};
      if (task_) {
        const bool has_room = task_->credit > 0 && unsent_.size() < most_unsent_bytes;
        watched[2] = {wanted(has_room, task_->process.output[0].read), POLLIN};
        watched[3] = {wanted(has_room, task_->process.output[1].read), POLLIN};
        watched[4] = {wanted(!task_->input.empty(), task_->process.input), POLLOUT};
      }
      poll(watched.data(), watched.size(), timeout_ms());
      // While a task runs, nothing that the keeper does keeps the next one waiting.
      const os::Busy busy{Work::reap, !task_ || watched[1].revents != 0 ? Lane::slot : Lane::other};
      if (watched[1].revents != 0) on_signal(os::take_signal(signals_));
      if (task_) serve(*task_, watched);
      if ((watched[0].revents & ~POLLOUT) != 0) read_orders();
      flush();
    }
    remove_abandoned_workspace();
  }

 private:
  /// Its times are those of `steady_time`.
  struct Task {
    AttemptId attempt{};
    Spawned process;
    TaskTimer timer;
    Spawn spawn;
    std::int64_t credit = 0;
    StreamBytes printed{};
    std::string input;
    std::optional<int> wait_status;  ///< Of the first process.
    std::optional<Duration> ended;
    std::optional<Outcome> ended_by;
    std::optional<Duration> kill_at;
    bool has_children = true;
    bool shared_a_term = false;  ///< The keeper got a TERM, so the task probably did.
    Duration look_at{};          ///< At its processes and their memory.
    Duration cpu_time{};
    Duration look_at_disk_at{};
    std::int64_t peak_disk_bytes = 0;
    OrphanGuard orphan_guard;

    Duration next_deadline() const { return kill_at ? *kill_at : timer.next_deadline(); }
  };

  /// A worker holds this lock until it has removed its sandboxes and cache, unless it is killed.
  void remove_abandoned_workspace() const {
    // The kernel may close a killed worker's socket a moment before it releases the lock.
    constexpr Duration lock_patience = std::chrono::milliseconds{50};
    if (!workspace_.empty() &&
        os::wait_until([this] { return !os::is_locked(workspace_ / "lock"); }, lock_patience))
      os::remove_tree(workspace_);
  }

  int timeout_ms() const {
    if (!task_) return -1;
    return os::poll_timeout_ms(std::min(task_->look_at, task_->next_deadline()) -
                               os::steady_time());
  }

  template <class Event>
  void report(AttemptId attempt, Event event) {
    append_frame(unsent_,
                 FromKeeper{attempt,
                            std::move(event),
                            {},
                            std::is_same_v<Event, Result> ? share(os::take_costs()) : nullptr});
  }

  void flush() {
    if (unsent_.empty()) return;
    const auto count = write(keeper_descriptor, unsent_.data(), unsent_.size());
    if (count >= 0) {
      unsent_.erase(0, static_cast<std::size_t>(count));
    } else if (errno != EAGAIN) {
      unsent_.clear();
    }
  }

  void read_orders() {
    const os::Busy busy{Work::dispatch};
    worker_alive_ = orders_.read(keeper_descriptor, [&](ToKeeper message) { obey(message); });
    if (!worker_alive_ && task_) terminate(*task_, Outcome::stopped, Duration{});
  }

  void obey(ToKeeper& message) {
    if (auto* spawn = std::get_if<Spawn>(&message.order)) start(message.attempt, std::move(*spawn));
    if (!task_ || task_->attempt != message.attempt) return;
    auto& task = *task_;
    if (const auto* order = std::get_if<Terminate>(&message.order)) {
      terminate(task, Outcome::stopped, order->at_once ? Duration{} : task.spawn.request.grace);
    } else if (const auto* limit = std::get_if<SetLimit>(&message.order)) {
      task.spawn.request.limit = limit->limit;
      task.timer.set_limit(limit->limit);
    } else if (auto* bounds = std::get_if<Confine>(&message.order)) {
      move_task(task.spawn.cpus = std::move(bounds->cpus));
      memory_.change_limit(bounds->mem_bytes);
      task.look_at = os::steady_time();
    } else if (const auto* credit = std::get_if<Credit>(&message.order)) {
      task.credit += static_cast<std::int64_t>(credit->bytes);
    } else if (auto* feed = std::get_if<Feed>(&message.order)) {
      task.input = std::move(feed->bytes);
      if (task.input.empty()) task.process.input.close();
    }
  }

  void start(AttemptId attempt, Spawn spawn) {
    const os::Busy busy{Work::launch, Lane::slot};
    if (spawn.input_bytes) workspace_ = Path{spawn.cwd}.parent_path();
    memory_.begin(spawn);
    auto process = spawn_task(spawn, memory_);
    if (auto& failure = process.failure) {
      const auto line = "rota: " + failure->message + "\n";
      if (failure->outcome == Outcome::unstarted) {
        const os::Busy idle{std::nullopt};
        poll(nullptr, 0, shortage_pause_ms);
      } else if (!process.error_file || !os::write_all(process.error_file.get(), line)) {
        report(attempt, Printed{Stream::err, line});
        failure->printed[raw(Stream::err)] = line.size();
      }
      failure->end = os::wall_clock();
      report(attempt, *failure);
      return;
    }
    const auto credit = static_cast<std::int64_t>(spawn.credit_bytes);
    const TaskTimer timer{os::steady_time(), spawn.request.limit, spawn.forewarning};
    task_ = Task{attempt, std::move(process), timer, std::move(spawn), credit};
    task_->look_at = timer.started() + memory_.interval();
  }

  /// A signal to a whole allocation or service reaches the worker too, so the keeper need not act.
  void on_signal(int signal) {
    if (signal == SIGTERM && task_) task_->shared_a_term = true;
    if (signal == SIGCHLD && task_) reap(*task_);
  }

  void reap(Task& task) {
    const auto now = os::steady_time();
    int status = 0;
    pid_t child = 0;
    rusage usage{};
    while ((child = wait4(-1, &status, WNOHANG, &usage)) > 0) {
      for (const auto& time : {usage.ru_utime, usage.ru_stime})
        task.cpu_time += std::chrono::seconds{time.tv_sec} + Duration{time.tv_usec};
      memory_.on_process_ended(usage);
      if (child != task.process.pid) continue;
      task.wait_status = status;
      task.ended = now;
    }
    task.has_children = child == 0;
    // What a task leaves behind gets no grace: the task has said that it is done.
    if (task.wait_status && !task.kill_at) task.kill_at = os::steady_time();
  }

  static void signal_all(const Task& task, int signal) {
    // The group first, which is atomic. Its id is safe to use only until its leader is reaped.
    const pid_t group = task.wait_status ? -1 : task.process.pid;
    const auto descendants = os::descendants_of(getpid());
    if (group > 0) kill(-group, signal);
    for (const pid_t process : descendants) {
      if (getpgid(process) != group) kill(process, signal);
    }
  }

  static void forewarn(const Task& task, const Forewarning& warning) {
    if (warning.for_script) return void(kill(task.process.pid, warning.signal));
    for (const pid_t process : os::descendants_of(getpid())) {
      if (os::try_read_file("/proc/" + std::to_string(process) + "/comm") == "srun\n")
        kill(process, warning.signal);
    }
  }

  void terminate(Task& task, Outcome why, Duration grace) {
    if (!task.kill_at) reap(task);  // If it has just ended by itself, that is its result.
    if (!task.kill_at) {
      task.ended_by = why;
      const bool is_urgent = why == Outcome::out_of_memory || why == Outcome::out_of_disk;
      if (task.spawn.supervises && !is_urgent) {
        kill(task.process.pid, SIGTERM);
      } else {
        signal_all(task, is_urgent ? SIGKILL : SIGTERM);
      }
      signal_all(task, SIGCONT);
    }
    task.kill_at =
        std::min(task.kill_at.value_or(endless), TaskTimer::later(os::steady_time(), grace));
    if (!task.has_children) task.kill_at = os::steady_time();
  }

  /// Only a sandbox is measured. The stager takes a last look once the task has ended.
  static bool is_out_of_disk(Task& task) {
    constexpr int idle_share = 20;  // So that a tree of many files costs a twentieth of a core.
    const auto began = os::steady_time();
    if (!task.spawn.input_bytes || began < task.look_at_disk_at) return false;
    const os::Busy busy{Work::staging};
    task.peak_disk_bytes =
        std::max(task.peak_disk_bytes, os::bytes_below(task.spawn.cwd) - *task.spawn.input_bytes);
    task.look_at_disk_at = began + idle_share * (os::steady_time() - began);
    const auto limit = task.spawn.request.each.disk_bytes;
    return limit > 0 && task.peak_disk_bytes > limit;
  }

  void serve(Task& task, const std::array<pollfd, 5>& watched) {
    if (watched[2].revents != 0) read_output(task, Stream::out);
    if (watched[3].revents != 0) read_output(task, Stream::err);
    if (watched[4].revents != 0) write_input(task);
    if (!task.has_children) {
      finish(task);
      return;
    }
    if (os::steady_time() >= task.look_at) {
      const auto processes = os::descendants_of(getpid());
      task.orphan_guard.cover(processes);
      if (memory_.look(processes)) terminate(task, Outcome::out_of_memory, Duration{});
      if (is_out_of_disk(task)) terminate(task, Outcome::out_of_disk, Duration{});
      task.look_at = os::steady_time() + memory_.interval();
    }
    if (os::steady_time() < task.next_deadline()) return;
    if (task.kill_at) {
      signal_all(task, SIGKILL);
      task.kill_at = os::steady_time() + kill_interval;
    } else if (const auto warning = task.timer.take_warning()) {
      forewarn(task, *warning);
    } else {
      terminate(task, Outcome::timeout, task.spawn.request.grace);
    }
  }

  /// Returns whether there was any.
  bool read_output(Task& task, Stream stream) {
    const auto& pipe = task.process.output[raw(stream)].read;
    std::string bytes;
    if (!pipe || os::read_some(pipe.get(), bytes, SIZE_MAX) <= 0) return false;
    auto& printed = task.printed[raw(stream)];
    const auto room =
        task.spawn.output_limit_bytes - std::min(printed, task.spawn.output_limit_bytes);
    printed += bytes.size();
    bytes.resize(std::min<std::size_t>(bytes.size(), room));
    task.credit -= std::ssize(bytes);
    if (!bytes.empty()) report(task.attempt, Printed{stream, std::move(bytes)});
    return true;
  }

  void write_input(Task& task) {
    const auto count = write(task.process.input.get(), task.input.data(), task.input.size());
    if (count >= 0) {
      task.input.erase(0, static_cast<std::size_t>(count));
      if (task.input.empty()) report(task.attempt, Fed{});
    } else if (errno != EAGAIN) {
      task.process.input.close();
    }
  }

  bool was_ended_from_outside(Task& task, const Result& result) {
    // Processes are signalled one after another, so the keeper's own TERM may be on its way.
    constexpr int term_patience_ms = 100;
    pollfd signals{signals_.get(), POLLIN};
    while (!task.shared_a_term && result.exit_code == signal_exit_base + SIGTERM) {
      if (const os::Busy idle{std::nullopt}; poll(&signals, 1, term_patience_ms) <= 0) break;
      task.shared_a_term = os::take_signal(signals_) == SIGTERM;
    }
    return task.shared_a_term;
  }

  void finish(Task& task) {
    // Bounded, in case the task has passed its pipe to a process that is not below it.
    constexpr int most_reads = 32;
    for (const auto stream : {Stream::out, Stream::err}) {
      for (int reads = 0; reads < most_reads && read_output(task, stream);) ++reads;
    }
    const int status = task.wait_status.value_or(0);
    const auto own_outcome = WIFSIGNALED(status) ? Outcome::signalled : Outcome::exited;
    if (!task.ended_by && memory_.was_stopped_by_the_kernel())
      task.ended_by = Outcome::out_of_memory;
    Result result{
        task.ended_by.value_or(own_outcome),
        os::exit_code_of(status),
        {},
        os::wall_clock(),
        task.printed,
        memory_.peak_bytes(),
        task.cpu_time,
        std::max(task.ended.value_or(os::steady_time()) - task.timer.started(), Duration{1})};
    if (task.spawn.input_bytes)
      result.staged = share(Staged{.peak_disk_bytes = task.peak_disk_bytes});
    if (!task.ended_by && result.is_failure() && was_ended_from_outside(task, result)) {
      task.ended_by = result.outcome = Outcome::lost;
      result.message = "its worker's processes were all told to end";
    }
    auto next = take_successor(task, result);
    if (!next) report(task.attempt, std::move(result));
    task_.reset();
    if (next) start(next->attempt, std::move(std::get<Spawn>(next->order)));
  }

  /// If there is one, the result has been sent. Both happen under the shelf's lock, so a worker
  /// that has cleared the shelf finds every hand-over in its sockets.
  std::optional<ToKeeper> take_successor(Task& task, Result result) {
    if (task.spawn.fail_fast && result.is_failure()) shelf_.clear();
    flush();
    if (task.ended_by || task.spawn.input_bytes || !unsent_.empty() ||
        task.printed[0] + task.printed[1] > most_output_before_successor) {
      return std::nullopt;
    }
    ToKeeper next;
    const bool taken = shelf_.take([&](std::string_view item) {
      next = transport::decode<ToKeeper>(item);
      if (std::get<Spawn>(next.order).request != task.spawn.request) return false;
      result.end = os::wall_clock();  // Under the lock, so that the starts' times have their order.
      std::string frame;
      append_frame(frame, FromKeeper{task.attempt, result, next.attempt, share(os::take_costs())});
      return write(keeper_descriptor, frame.data(), frame.size()) > 0;  // So short, it goes whole.
    });
    if (!taken) return std::nullopt;
    auto& spawn = std::get<Spawn>(next.order);
    spawn.cpus = std::move(task.spawn.cpus);
    spawn.visible_gpus = std::move(task.spawn.visible_gpus);
    spawn.gpu_locks = std::move(task.spawn.gpu_locks);
    return next;
  }

  os::Fd signals_ = os::catch_signals({SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGHUP});
  SuccessorQueue shelf_{os::Fd{SuccessorQueue::inherited_descriptor}};
  MemoryWatch memory_;
  FrameReader<ToKeeper> orders_;
  std::string unsent_;
  std::optional<Task> task_;
  bool worker_alive_ = true;
  Path workspace_;  ///< The worker's folder for sandboxes, once a task has run in one.
};

}  // namespace
}  // namespace rota::keeper

/// Its argument is the limit on open files that the worker had before it raised its own.
int main(int argc, char** argv) {
  try {
    if (argc != 2 || fcntl(rota::keeper::keeper_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
      throw rota::Error("only a worker starts this program");
    }
    rota::os::set_descriptor_limit(std::strtoull(argv[1], nullptr, 10));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    rota::os::prefer_quick_wakeups();
    rota::os::set_nonblocking(rota::keeper::keeper_descriptor);
    rota::keeper::Keeper{}.run();
    return 0;
  } catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "rota-keeper: %s\n", error.what());
    return 1;
  }
}
