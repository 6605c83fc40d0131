#pragma once

#include "core/messages/message.hpp"
#include "core/sim/client.hpp"

namespace rota::sim {

/// Returns whether the queue has to decide when the job's tasks become ready, or are stopped.
bool needs_the_queue(const Workload::Job& job);

/// Stands in for the queue if no job needs it, and offers all of a job's tasks as the job arrives.
/// That saves the queue's records, which nobody would read and which are a third of a replay's
/// cost.
class Express {
 public:
  Express(const Workload& workload, ReplayClient& client) : workload_(workload), client_(client) {}

  void on_progress(const Progress& progress);
  /// Sends the jobs that have arrived, and now and then the verdicts on those that have ended.
  void send(TimePoint now, Outbox& out);

 private:
  const Workload& workload_;
  ReplayClient& client_;
  std::vector<std::uint32_t> unfinished_;  ///< It counts the tasks of each offered job, by id.
  Serial serial_ = 0;
  std::vector<AttemptId> recorded_;
  std::vector<JobId> retired_;
};

}  // namespace rota::sim
