#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "core/messages/message.hpp"
#include "keeper/successor_queue.hpp"
#include "os/fd.hpp"

namespace rota::transport {
class Router;
}

namespace rota::actors {

/// A worker's hands: gives each attempt to a keeper, and reports what the keepers say.
/// Destroying it kills whatever still runs.
class Launcher {
 public:
  /// `cgroup` is where its keepers may make control groups; often empty.
  Launcher(transport::Router& router, std::function<void(FromKeeper)> report, Path cgroup);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// From the worker actor, on whichever thread runs it.
  void obey(const ToKeeper& order);
  /// Reports nothing more.
  void silence();

 private:
  struct Keeper;

  using Lock = std::unique_lock<std::mutex>;

  /// Makes sure of an idle keeper, unless descriptors or processes are short.
  bool have_idle_keeper(std::string& problem);
  /// Gives the waiting attempts to keepers, as far as there are any. It may let go of the lock.
  void start_waiting(Lock& lock);
  static void send(const Keeper& keeper, const ToKeeper& order);
  void listen();
  void read_from(const std::shared_ptr<Keeper>& keeper);
  void finish_recall();
  void on_event(const std::shared_ptr<Keeper>& keeper, FromKeeper event);
  void on_keeper_died(const std::shared_ptr<Keeper>& keeper);

  transport::Router& router_;
  std::function<void(FromKeeper)> report_;
  Path program_;
  Path cgroup_;
  std::uint64_t users_descriptor_limit_;
  os::Fd events_;
  os::Pipe stop_;
  os::Pipe recalls_;  ///< A byte for each recall.
  keeper::SuccessorQueue shelf_ = keeper::SuccessorQueue::create();
  // What the listener has seen in this round.
  bool saw_hand_over_ = false;
  bool saw_urgent_ = false;

  std::mutex mutex_;
  std::map<int, std::shared_ptr<Keeper>> keepers_;  ///< By descriptor.
  std::vector<std::shared_ptr<Keeper>> idle_;
  std::unordered_map<AttemptId, std::shared_ptr<Keeper>> busy_;
  /// For each attempt that has no keeper yet, its orders. A shortage makes tasks wait, not fail.
  std::deque<std::vector<ToKeeper>> waiting_;
  std::size_t most_keepers_ = SIZE_MAX;  ///< Falls when processes run out, and then creeps back.
  std::thread listener_;
};

}  // namespace rota::actors
