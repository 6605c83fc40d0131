#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "actors/worker/shelf.hpp"
#include "core/messages/message.hpp"
#include "os/fd.hpp"

namespace rota {

class Router;

/// A worker's hands: gives each attempt to a keeper, and reports what the keepers say.
/// Destroying it kills whatever still runs.
class Launcher {
 public:
  Launcher(Router& router, Address worker);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// From the worker actor, on whichever thread runs it.
  void obey(const ToKeeper& order);
  /// Reports nothing more.
  void silence();

 private:
  struct Keeper;

  std::shared_ptr<Keeper> keeper_for(const ToKeeper& order);
  void listen();
  void read_from(const std::shared_ptr<Keeper>& keeper);
  void finish_recall();
  void on_event(const std::shared_ptr<Keeper>& keeper, FromKeeper event);
  void on_keeper_died(const std::shared_ptr<Keeper>& keeper);
  void report(FromKeeper event);

  Router& router_;
  Address worker_;
  Path program_;
  Fd events_;
  Pipe stop_;
  Pipe recalls_;  ///< A byte for each recall.
  Shelf shelf_ = Shelf::create();
  // What the listener has seen in this round.
  bool saw_hand_over_ = false;
  bool saw_urgent_ = false;

  std::mutex mutex_;
  std::map<int, std::shared_ptr<Keeper>> keepers_;  ///< By descriptor.
  std::vector<std::shared_ptr<Keeper>> idle_;
  std::unordered_map<AttemptId, std::shared_ptr<Keeper>> busy_;
  std::thread listener_;
};

}  // namespace rota
