#pragma once

#include "core/resource/attempts.hpp"

namespace rota::resource {

/// Checks each preemption that the policy proposes, stops its victims, and remembers for whom the
/// room is. The policy keeps that room free, and places the task once the victims have gone.
/// Invariant: a task is stopped only if it is preemptible, has a lower priority than a ready job,
/// and is on a worker that can hold that job once the stopping tasks have ended.
class Preemptions {
 public:
  Preemptions(const ReadyTasks& ready, const Workers& workers, Allocations& allocations,
              Attempts& attempts, News& news)
      : ready_(ready),
        workers_(workers),
        allocations_(allocations),
        attempts_(attempts),
        news_(news) {}

  /// The pass has `seen` the queue's offers up to that serial.
  void on_proposed(const Proposal::Preemption& preemption, Serial seen, TimePoint now);
  /// Notes that a task of the job starts, and returns the tasks that were stopped for it.
  std::vector<TaskId> on_start(JobId job);
  /// Forgets each preemption whose job has gone, or whose room the policy has left unused.
  void forget_lapsed();
  /// Says whether room is being cleared on the worker. An elastic child then gives none back.
  bool await_room_on(WorkerId worker) const;

 private:
  struct Pending {
    JobId job{};
    std::vector<WorkerId> workers;
    std::vector<TaskId> stopped;
    std::uint64_t receipt = 0;  ///< By this receipt, the policy knows that the room is free.
  };

  bool is_justified(const Proposal::Preemption& preemption, const ReadyJob& job) const;
  /// Returns the worker's room as it will be without the victims and the tasks that are stopping.
  Room room_after(WorkerId worker, const std::vector<AttemptId>& victims) const;
  /// Says whether a task's end has made the room meanwhile, of which the policy had not heard.
  bool has_become_needless(const Proposal::Preemption& preemption, const Request& request) const;
  bool is_clearing(WorkerId worker) const;

  const ReadyTasks& ready_;
  const Workers& workers_;
  Allocations& allocations_;
  Attempts& attempts_;
  News& news_;
  std::vector<Pending> pending_;
};

}  // namespace rota::resource
