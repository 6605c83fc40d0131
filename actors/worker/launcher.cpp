#include "actors/worker/launcher.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "core/model/assert.hpp"
#include "keeper/memory_group.hpp"
#include "keeper/worker_link.hpp"
#include "os/meter.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "transport/router.hpp"

namespace rota::actors {
namespace {

/// While keepers start successors by themselves, their news can wait this long and be read in
/// batches.
constexpr int batching_pause_ms = 5;
/// Each keeper takes a descriptor. This many are left for the worker's connections and files.
constexpr std::size_t spare_descriptors = 64;

void watch(const os::Fd& events, const os::Fd& descriptor) {
  epoll_event event{EPOLLIN, {.fd = descriptor.get()}};
  if (epoll_ctl(events.get(), EPOLL_CTL_ADD, descriptor.get(), &event) != 0) {
    os::throw_system_error("cannot watch a keeper");
  }
}

/// Returns the variables by which a keeper finds its libraries. It needs no others.
std::vector<std::string> loader_variables() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view{*variable}.starts_with("LD_")) variables.emplace_back(*variable);
  }
  return variables;
}

}  // namespace

struct Launcher::Keeper {
  os::Fd socket;
  os::Child process;
  transport::FrameReader<FromKeeper> reader;
  std::optional<AttemptId> attempt;
};

Launcher::Launcher(transport::Router& router, std::function<void(FromKeeper)> report, Path cgroup,
                   Path workdir)
    : router_(router),
      report_(std::move(report)),
      program_(os::library_folder() / "rota-keeper"),
      cgroup_(std::move(cgroup)),
      workdir_(std::move(workdir)),
      users_descriptor_limit_(os::raise_descriptor_limit()),
      events_(epoll_create1(EPOLL_CLOEXEC)),
      stop_(os::make_pipe()),
      recalls_(os::make_pipe()),
      interpreters_(std::max(2 * std::thread::hardware_concurrency(), 4U)) {
  // This makes the processes of a killed keeper children of this process, and not of init.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  watch(events_, stop_.read);
  watch(events_, recalls_.read);
  listener_ = std::jthread{[this] { listen(); }};
}

Launcher::~Launcher() {
  silence();
  for (auto& [number, queue] : successors_) queue.clear();
  for (auto& [descriptor, keeper] : keepers_) keeper->socket.close();
  for (auto& [descriptor, keeper] : keepers_) keeper->process.wait();
}

void Launcher::silence() {
  stop_.write.close();
  if (listener_.joinable()) listener_.join();
}

bool Launcher::ensure_idle_keeper(std::string& problem) {
  if (!idle_.empty()) return true;
  if (!keepers_.empty() && (keepers_.size() >= most_keepers_ ||
                            keepers_.size() + spare_descriptors >= os::descriptor_limit()))
    return false;
  try {
    const os::Busy busy{Work::launch};
    auto [ours, theirs] = os::make_socket_pair();
    os::Child process{
        {{program_, std::to_string(users_descriptor_limit_), os::steady_clock_origin(), workdir_},
         {-1, -1, STDERR_FILENO, theirs.get(), shared_memory_.get()},
         loader_variables(),
         "/"}};
    auto keeper =
        std::make_shared<Keeper>(Keeper{.socket = std::move(ours), .process = std::move(process)});
    watch(events_, keeper->socket);
    keepers_[keeper->socket.get()] = keeper;
    idle_.push_back(std::move(keeper));
    return true;
  } catch (const Error& error) {
    problem = error.what();
    return false;
  }
}

void Launcher::send(const Keeper& keeper, const ToKeeper& order) {
  std::string frame;
  transport::append_frame(frame, order);
  os::write_all(keeper.socket.get(), frame);  // If the keeper has died, the listener will notice.
}

void Launcher::dismiss_interpreters(const Spawn& spawn, bool needs_keeper) {
  for (const auto& entry : interpreters_.dismiss_for(spawn, needs_keeper))
    send(*existing(keepers_, entry.keeper), {entry.last_call, Dismiss{}});
}

// The gate keeps this event to itself, so it may be reported under the lock.
void Launcher::free_keeper_of(const IdleInterpreters::Entry& entry) {
  idle_.push_back(existing(keepers_, entry.keeper));
  report_({entry.last_call, InterpreterLeft{}});
}

bool Launcher::choose_keeper(const Spawn& spawn, std::string& problem) {
  dismiss_interpreters(spawn, /*needs_keeper=*/false);
  if (interpreters_.holds_gpu_of(spawn)) return false;
  if (const auto entry = interpreters_.take_for(spawn)) free_keeper_of(*entry);
  if (ensure_idle_keeper(problem)) return true;
  dismiss_interpreters(spawn, /*needs_keeper=*/true);
  return false;
}

void Launcher::start_waiting(Lock& lock) {
  std::string problem;
  while (!waiting_.empty()) {
    const auto& spawn = std::get<Spawn>(waiting_.front().front().order);
    if (!choose_keeper(spawn, problem) && !keepers_.empty()) return;
    const auto orders = std::move(waiting_.front());
    waiting_.pop_front();
    const auto attempt = orders.front().attempt;
    if (idle_.empty()) {  // With no keeper at all, none will ever become free.
      lock.unlock();
      report_({attempt, Result{.outcome = Outcome::launch_failed,
                               .exit_code = cannot_execute,
                               .message = problem,
                               .end = os::steady_now()}});
      lock.lock();
      continue;
    }
    const auto keeper = busy_[attempt] = std::move(idle_.back());
    idle_.pop_back();
    keeper->attempt = attempt;
    // These are sent under the lock, so that no later order overtakes them. An idle keeper reads at
    // once, so the write does not block.
    for (const auto& order : orders) send(*keeper, order);
  }
}

keeper::SuccessorQueue& Launcher::successor_queue(std::uint32_t number) {
  return successors_
      .try_emplace(number, shared_memory_, number, keeper::SuccessorQueue::Use::create)
      .first->second;
}

void Launcher::on_order(const ToKeeper& order) {
  const os::Busy busy{Work::dispatch};
  Lock lock{mutex_};
  if (const auto* recall = std::get_if<Recall>(&order.order)) {
    auto& queue = successor_queue(recall->successor_queue);
    lock.unlock();
    queue.clear();
    const auto bytes = std::bit_cast<std::array<char, sizeof(std::uint32_t)>>(queue.number());
    os::write_all(recalls_.write.get(), {bytes.data(), bytes.size()});
    return;
  }
  if (const auto* spawn = std::get_if<Spawn>(&order.order)) {
    auto& queue = successor_queue(spawn->successor_queue);
    if (!spawn->successor) {
      waiting_.emplace_back().push_back(order);
      start_waiting(lock);
    } else if (waiting_.empty()) {
      // A successor must not overtake waiting tasks. If there are any, it is dropped here, and the
      // worker recalls it later.
      lock.unlock();
      queue.put(transport::encode(order));
    }
    return;
  }
  if (const auto found = busy_.find(order.attempt); found != busy_.end()) {
    const auto keeper = found->second;
    lock.unlock();
    send(*keeper, order);
    return;
  }
  const auto orders = std::ranges::find(waiting_, order.attempt,
                                        [](const auto& one) { return one.front().attempt; });
  if (orders == waiting_.end()) return;
  if (!std::holds_alternative<Terminate>(order.order)) {
    orders->push_back(order);
    return;
  }
  waiting_.erase(orders);
  lock.unlock();
  report_({order.attempt, Result{.outcome = Outcome::unstarted, .end = os::steady_now()}});
}

void Launcher::listen() {
  os::prefer_quick_wakeups();
  std::array<epoll_event, 256> ready{};
  for (;;) {
    const int count = epoll_wait(events_.get(), ready.data(), ready.size(), -1);
    const os::Busy busy{Work::reap, SerialUnit::other};
    bool recalled = false;
    saw_successor_start_ = false;
    saw_urgent_ = count == std::ssize(ready);
    for (const auto& event :
         std::span{ready.data(), static_cast<std::size_t>(std::max(count, 0))}) {
      const int descriptor = event.data.fd;
      if (descriptor == stop_.read.get()) return;
      if (descriptor == recalls_.read.get()) {
        recalled = true;
        continue;
      }
      std::unique_lock lock{mutex_};
      const auto keeper = existing(keepers_, descriptor);
      lock.unlock();
      read_from(keeper);
    }
    if (recalled) {
      finish_recall();
    } else if (saw_successor_start_ && !saw_urgent_) {
      const os::Busy idle{std::nullopt};
      pollfd recall{recalls_.read.get(), POLLIN, 0};
      poll(&recall, 1, batching_pause_ms);
    }
  }
}

void Launcher::read_from(const std::shared_ptr<Keeper>& keeper) {
  if (!keeper->reader.read(keeper->socket.get(),
                           [&](FromKeeper news) { on_event(keeper, std::move(news)); })) {
    on_keeper_died(keeper);
  }
}

void Launcher::finish_recall() {
  std::uint32_t queue = 0;
  if (read(recalls_.read.get(), &queue, sizeof queue) != sizeof queue) return;
  std::unique_lock lock{mutex_};
  const auto keepers = keepers_;
  lock.unlock();
  // This reads what is in the sockets now and no more, because a task may print without end.
  for (const auto& [descriptor, keeper] : keepers) {
    int waiting = 0;
    ioctl(descriptor, FIONREAD, &waiting);
    const auto target = keeper->reader.bytes_read() + static_cast<std::size_t>(waiting);
    while (keeper->reader.bytes_read() < target && !keeper->process.has_ended()) read_from(keeper);
  }
  report_({.event = Recalled{queue}});
}

void Launcher::on_event(const std::shared_ptr<Keeper>& keeper, FromKeeper event) {
  if (std::holds_alternative<InterpreterLeft>(event.event)) {
    Lock lock{mutex_};
    // The keeper may have been given a call meanwhile, for which it starts a new interpreter.
    if (const auto entry = interpreters_.remove(keeper->socket.get())) free_keeper_of(*entry);
    start_waiting(lock);
    return;
  }
  constexpr std::size_t much_output_bytes = 16384;
  const auto* printed = std::get_if<Printed>(&event.event);
  saw_successor_start_ = saw_successor_start_ || event.successor;
  saw_urgent_ = saw_urgent_ ||
                (printed != nullptr ? printed->bytes.size() > much_output_bytes : !event.successor);
  const auto* result = std::get_if<Result>(&event.event);
  // A slice reports the costs of its tasks to its own instance.
  if (const auto costs =
          (raw(event.attempt) & of_a_slice) == 0 ? std::exchange(event.costs, nullptr) : nullptr)
    os::count_activity([&](Activity& all) { all.account.costs.add(*costs); });
  if (result != nullptr) {
    Lock lock{mutex_};
    busy_.erase(event.attempt);
    keeper->attempt = event.successor;
    if (event.successor) {
      busy_[*event.successor] = keeper;
    } else if (result->outcome == Outcome::unstarted) {
      // The system is short of processes. This keeper is ended, to leave room for a task.
      if (most_keepers_ == SIZE_MAX)
        router_.post(Role::process, Notice{result->message + "; running fewer tasks at once"});
      most_keepers_ = std::max<std::size_t>(busy_.size() / 2, 1);
      shutdown(keeper->socket.get(), SHUT_WR);
    } else {
      if (most_keepers_ < SIZE_MAX) ++most_keepers_;
      if (event.interpreter) {
        interpreters_.add({keeper->socket.get(), event.attempt, *event.interpreter});
      } else {
        idle_.push_back(keeper);
      }
      start_waiting(lock);
    }
  }
  report_(std::move(event));
}

// A child of this process that is not a keeper is an orphan of a dead keeper's task. Killing it may
// leave further orphans.
void Launcher::kill_orphans() const {
  const auto is_keeper = [this](pid_t child) {
    return std::ranges::any_of(
        keepers_, [&](const auto& entry) { return entry.second->process.pid() == child; });
  };
  for (bool has_killed = true; has_killed;) {
    has_killed = false;
    for (const pid_t child : os::children_of(getpid())) {
      if (!is_keeper(child) && kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child)
        has_killed = true;
    }
  }
}

void Launcher::on_keeper_died(const std::shared_ptr<Keeper>& keeper) {
  std::unique_lock lock{mutex_};
  epoll_ctl(events_.get(), EPOLL_CTL_DEL, keeper->socket.get(), nullptr);
  keeper->process.wait();
  if (const auto entry = interpreters_.remove(keeper->socket.get())) free_keeper_of(*entry);
  keepers_.erase(keeper->socket.get());
  std::erase(idle_, keeper);
  kill_orphans();
  if (!cgroup_.empty())
    keeper::remove_control_group(keeper::keepers_group(cgroup_, keeper->process.pid()));
  start_waiting(lock);
  if (const auto attempt = keeper->attempt) {
    busy_.erase(*attempt);
    lock.unlock();
    report_({*attempt, Result{.outcome = Outcome::lost,
                              .message = "its keeper was killed",
                              .end = os::steady_now()}});
  }
}

}  // namespace rota::actors
