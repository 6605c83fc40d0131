#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "actors/worker/idle_interpreters.hpp"
#include "core/messages/message.hpp"
#include "keeper/successor_queue.hpp"
#include "os/fd.hpp"

namespace rota::transport {
class Router;
}

namespace rota::actors {

/// Starts a worker's keepers, gives each attempt to one of them, and reports what they say.
/// Destroying it kills whatever still runs.
/// Invariant: an attempt's orders reach its keeper in the order in which they came.
class Launcher {
 public:
  /// `cgroup` is where the keepers may make control groups. It may be empty.
  Launcher(transport::Router& router, std::function<void(FromKeeper)> report, Path cgroup,
           Path workdir);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// Takes an order from the worker actor, on whichever thread runs that.
  void on_order(const ToKeeper& order);
  /// Ends the listening thread, so that nothing more is reported.
  void silence();

 private:
  struct Keeper;

  using Lock = std::unique_lock<std::mutex>;

  /// Starts a keeper unless one is idle. Returns false if descriptors or processes are short.
  bool ensure_idle_keeper(std::string& problem);
  /// Puts the keeper that is to run the task last among the idle ones. Returns false if the task
  /// must wait for a keeper or for a GPU.
  bool choose_keeper(const Spawn& spawn, std::string& problem);
  void dismiss_interpreters(const Spawn& spawn, bool needs_keeper);
  /// Puts that interpreter's keeper among the idle ones, because the interpreter has left or is
  /// about to get a call. The caller holds the lock.
  void free_keeper_of(const IdleInterpreters::Entry& entry);
  /// Gives the waiting attempts to keepers, as far as there are any. It may release the lock.
  void start_waiting(Lock& lock);
  static void send(const Keeper& keeper, const ToKeeper& order);
  /// Creates the queue if this is its first use. The caller holds the lock.
  keeper::SuccessorQueue& successor_queue(std::uint32_t number);
  void listen();
  void read_from(const std::shared_ptr<Keeper>& keeper);
  void finish_recall();
  void on_event(const std::shared_ptr<Keeper>& keeper, FromKeeper event);
  void kill_orphans() const;
  void on_keeper_died(const std::shared_ptr<Keeper>& keeper);

  transport::Router& router_;
  std::function<void(FromKeeper)> report_;
  Path program_;
  Path cgroup_;
  Path workdir_;
  std::uint64_t users_descriptor_limit_;
  os::Fd events_;
  os::Pipe stop_;     ///< Closing this pipe ends the listening thread.
  os::Pipe recalls_;  ///< It carries the queue's number for each recall.
  os::Fd shared_memory_ = keeper::SuccessorQueue::make_memory();
  // These two say what the listening thread has seen since it last woke.
  bool saw_successor_start_ = false;
  bool saw_urgent_ = false;

  std::mutex mutex_;
  std::map<std::uint32_t, keeper::SuccessorQueue> successors_;
  std::map<int, std::shared_ptr<Keeper>> keepers_;  ///< The key is the socket's descriptor.
  std::vector<std::shared_ptr<Keeper>> idle_;
  IdleInterpreters interpreters_;  ///< Their keepers are not among `idle_`.
  std::unordered_map<AttemptId, std::shared_ptr<Keeper>> busy_;
  /// It holds the orders of each attempt that has no keeper yet. When keepers are short, tasks wait
  /// here and do not fail.
  std::deque<std::vector<ToKeeper>> waiting_;
  /// This limit falls when the system runs out of processes, and rises again as tasks end.
  std::size_t most_keepers_ = SIZE_MAX;
  std::jthread listener_;
};

}  // namespace rota::actors
