#include "actors/worker/launcher.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "actors/worker/channel.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "transport/router.hpp"

namespace rota {
namespace {

/// While keepers serve themselves from the shelf, their news can wait, and is read in batches.
constexpr int nap_ms = 5;

void watch(const Fd& events, const Fd& descriptor) {
  epoll_event event{EPOLLIN, {.fd = descriptor.get()}};
  if (epoll_ctl(events.get(), EPOLL_CTL_ADD, descriptor.get(), &event) != 0) {
    throw_system_error("cannot watch a keeper");
  }
}

}  // namespace

struct Launcher::Keeper {
  Fd socket;
  Child process;
  FrameReader<FromKeeper> reader;
  std::optional<AttemptId> attempt;
};

Launcher::Launcher(Router& router, Address worker)
    : router_(router),
      worker_(worker),
      program_(library_folder() / "rota-keeper"),
      events_(epoll_create1(EPOLL_CLOEXEC)),
      stop_(make_pipe()),
      recalls_(make_pipe()) {
  // So that the processes of a keeper that is killed come to this one, not to init.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  watch(events_, stop_.read);
  watch(events_, recalls_.read);
  listener_ = std::thread{[this] { listen(); }};
}

Launcher::~Launcher() {
  silence();
  shelf_.clear();
  for (auto& [descriptor, keeper] : keepers_) keeper->socket.close();
  for (auto& [descriptor, keeper] : keepers_) keeper->process.wait();
}

void Launcher::silence() {
  stop_.write.close();
  if (listener_.joinable()) listener_.join();
}

std::shared_ptr<Launcher::Keeper> Launcher::keeper_for(const ToKeeper& order) {
  const std::lock_guard lock{mutex_};
  if (!std::holds_alternative<Spawn>(order.order)) {
    const auto found = busy_.find(order.attempt);
    return found == busy_.end() ? nullptr : found->second;
  }
  if (idle_.empty()) {
    auto [ours, theirs] = make_socket_pair();
    Child process{{{program_},
                   {-1, -1, STDERR_FILENO, theirs.get(), shelf_.descriptor()},
                   std::vector<std::string>{},
                   "/"}};
    auto keeper = std::make_shared<Keeper>(Keeper{std::move(ours), std::move(process), {}, {}});
    watch(events_, keeper->socket);
    keepers_[keeper->socket.get()] = keeper;
    idle_.push_back(std::move(keeper));
  }
  auto keeper = std::move(idle_.back());
  idle_.pop_back();
  keeper->attempt = order.attempt;
  return busy_[order.attempt] = std::move(keeper);
}

void Launcher::obey(const ToKeeper& order) {
  if (std::holds_alternative<Recall>(order.order)) {
    shelf_.clear();
    write_all(recalls_.write.get(), "+");
    return;
  }
  if (const auto* spawn = std::get_if<Spawn>(&order.order); spawn != nullptr && spawn->successor) {
    shelf_.put(encode(order));
    return;
  }
  try {
    if (const auto keeper = keeper_for(order)) {
      std::string frame;
      append_frame(frame, order);
      write_all(keeper->socket.get(), frame);  // If it has died, the listener will say so.
    }
  } catch (const Error& error) {
    report({order.attempt,
            Result{Outcome::launch_failed, cannot_execute, error.what(), wall_clock()}});
  }
}

void Launcher::report(FromKeeper event) {
  router_.post({{Role::launcher}, worker_, 0, std::move(event)});
}

void Launcher::listen() {
  prefer_quick_wakeups();
  std::array<epoll_event, 256> ready{};
  for (;;) {
    const int count = epoll_wait(events_.get(), ready.data(), ready.size(), -1);
    bool recalled = false;
    saw_hand_over_ = false;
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
      const auto keeper = keepers_.at(descriptor);
      lock.unlock();
      read_from(keeper);
    }
    if (recalled) {
      finish_recall();
    } else if (saw_hand_over_ && !saw_urgent_) {
      pollfd recall{recalls_.read.get(), POLLIN, 0};
      poll(&recall, 1, nap_ms);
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
  std::string request;
  read_some(recalls_.read.get(), request, 1);
  std::unique_lock lock{mutex_};
  const auto keepers = keepers_;
  lock.unlock();
  // All that is in the sockets now, and no more: a task may print without end.
  for (const auto& [descriptor, keeper] : keepers) {
    int waiting = 0;
    ioctl(descriptor, FIONREAD, &waiting);
    const auto target = keeper->reader.bytes_read() + static_cast<std::size_t>(waiting);
    while (keeper->reader.bytes_read() < target && !keeper->process.has_ended()) read_from(keeper);
  }
  report({{}, Recalled{}});
}

void Launcher::on_event(const std::shared_ptr<Keeper>& keeper, FromKeeper event) {
  constexpr std::size_t much_output_bytes = 16384;
  const auto* printed = std::get_if<Printed>(&event.event);
  saw_hand_over_ = saw_hand_over_ || event.successor;
  saw_urgent_ = saw_urgent_ ||
                (printed != nullptr ? printed->bytes.size() > much_output_bytes : !event.successor);
  if (std::holds_alternative<Result>(event.event)) {
    const std::lock_guard lock{mutex_};
    busy_.erase(event.attempt);
    keeper->attempt = event.successor;
    if (event.successor) {
      busy_[*event.successor] = keeper;
    } else {
      idle_.push_back(keeper);
    }
  }
  report(std::move(event));
}

void Launcher::on_keeper_died(const std::shared_ptr<Keeper>& keeper) {
  std::unique_lock lock{mutex_};
  epoll_ctl(events_.get(), EPOLL_CTL_DEL, keeper->socket.get(), nullptr);
  keeper->process.wait();
  keepers_.erase(keeper->socket.get());
  std::erase(idle_, keeper);
  // Any child that is not a keeper is an orphan of that one's task, and each death may bring more.
  for (bool found = true; std::exchange(found, false);) {
    for (const pid_t child : children_of(getpid())) {
      if (std::ranges::any_of(
              keepers_, [&](const auto& entry) { return entry.second->process.pid() == child; })) {
        continue;
      }
      if (kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child) found = true;
    }
  }
  if (const auto attempt = keeper->attempt) {
    busy_.erase(*attempt);
    lock.unlock();
    report({*attempt, Result{Outcome::lost, 0, "its keeper was killed", wall_clock()}});
  }
}

}  // namespace rota
