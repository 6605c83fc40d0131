#pragma once

#include "actors/files/sandbox.hpp"
#include "actors/files/thread_pool.hpp"

namespace rota::actors {

/// Stands between a worker and its launcher. It holds back the start of a task with a sandbox until
/// its inputs are there, and its result until its outputs are in place. All else goes straight
/// through. It never calls either side with its lock held, since they may call back at once.
class Stager {
 public:
  Stager(client::Destination instance, Path workdir,
         std::function<void(const ToKeeper&)> to_launcher,
         std::function<void(FromKeeper)> to_worker);
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  ~Stager() { silence(); }

  /// Both from any thread.
  void obey(ToKeeper order);
  void on_event(FromKeeper event);
  /// Abandons every transfer, and calls neither side for one any more.
  void silence();

 private:
  struct Task {
    enum class Phase : std::uint8_t { filling, running, emptying };
    AttemptId attempt{};
    Spawn spawn;
    Duration grace{};
    Duration launched = os::steady_time();
    Duration input_time{};
    DiskTrouble disk_trouble = DiskTrouble::none;  ///< That kept it from starting.
    Phase phase = Phase::filling;
    std::vector<ToKeeper> orders;  ///< For its keeper, once it has one.
    Leashes leashes;
    std::optional<SandboxFolder> sandbox;
  };
  using Held = std::shared_ptr<Task>;

  Workspace& workspace();
  void fill(const Held& task);
  void start(const Held& task);
  void empty(const Held& task, Result result, Duration began);
  void finish(const Held& task, Result result);

  Path workdir_;
  std::function<void(const ToKeeper&)> to_launcher_;
  std::function<void(FromKeeper)> to_worker_;
  std::atomic<bool> is_silent_ = false;
  DepotLine line_;
  std::mutex workspace_mutex_;
  std::optional<Workspace> workspace_;

  std::mutex mutex_;
  std::unordered_map<AttemptId, Held> tasks_;
  // Apart, because the threads of one may be waiting for the work of another.
  ThreadPool fillers_{32};
  ThreadPool emptiers_{16};
  ThreadPool first_ranks_{1024};  ///< They wait for the other ranks, for as long as those run.
};

}  // namespace rota::actors
