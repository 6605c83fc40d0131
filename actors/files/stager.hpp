#pragma once

#include "actors/files/call_files.hpp"
#include "actors/files/sandbox.hpp"
#include "actors/files/thread_pool.hpp"

namespace rota::actors {

/// Stands between a worker and its launcher. It holds back the start of a task with a sandbox until
/// the inputs are there, and the task's result until the outputs are in place. It does the same
/// for the stored values of a call. Every other message goes straight through.
/// Invariant: it never calls either side with its lock held, because they may call back at once.
class Stager {
 public:
  Stager(client::Destination instance, Path workdir,
         std::function<void(const ToKeeper&)> to_launcher,
         std::function<void(FromKeeper)> to_worker);
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  ~Stager() { silence(); }

  /// Any thread may call these two.
  void on_order(ToKeeper order);
  void on_event(FromKeeper event);
  /// Abandons every transfer, and reports nothing more about them to either side.
  void silence();

 private:
  struct Task {
    enum class Phase : std::uint8_t { filling, running, sending_outputs };
    AttemptId attempt{};
    Spawn spawn;
    Duration grace{};
    Duration launched = os::awake_time();
    Duration input_time{};
    DiskProblem disk_problem = DiskProblem::none;  ///< This is what kept it from starting.
    Phase phase = Phase::filling;
    std::vector<ToKeeper> orders;  ///< These wait until the task has a keeper.
    TransferStops stops;
    std::optional<SandboxFolder> sandbox;
    std::optional<CallInputs> call_inputs;
    Shared<CallHome> call_home;  ///< It is set if the call's result has files.
    Staged call_statistics;
    Shared<Costs> costs;
  };
  using TaskPointer = std::shared_ptr<Task>;

  Workspace& workspace();
  /// Tells the call where its interpreter may write a large result.
  void name_workspace(Spawn& spawn);
  /// Fetches all that the task needs. Returns its result if it cannot start.
  std::optional<Result> fetch_inputs(Task& task);
  void on_terminate(Task& task, const Terminate& order);
  void fill(const TaskPointer& task);
  void start(const TaskPointer& task);
  void send_outputs(const TaskPointer& task, Result result, Duration began);
  void finish(const TaskPointer& task, Result result, std::optional<AttemptId> successor = {});

  Path workdir_;
  std::function<void(const ToKeeper&)> to_launcher_;
  std::function<void(FromKeeper)> to_worker_;
  std::atomic<bool> is_silent_ = false;
  FileConnection connection_;
  std::mutex workspace_mutex_;
  std::optional<Workspace> workspace_;

  StopTimer stop_timer_;

  std::mutex mutex_;
  std::unordered_map<AttemptId, TaskPointer> tasks_;
  // The pools are separate, because the threads of one may be waiting for the work of another.
  ThreadPool input_threads_{32};
  ThreadPool output_threads_{16};
  /// Each of these sends the outputs of a rank 0, after waiting for as long as the other ranks run.
  ThreadPool first_rank_threads_{1024};
};

}  // namespace rota::actors
