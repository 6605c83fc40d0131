#pragma once

#include "core/messages/message.hpp"
#include "core/sim/arrivals.hpp"

namespace rota::sim {

/// Whether the queue has anything to decide about the job: when its tasks become ready, or stop.
bool needs_the_queue(const Workload::Job& job);

/// Offers jobs that do not need the queue, as it would: all their tasks at once, as they arrive.
/// The queue's records of them, which nobody would read, are a third of the cost of a replay.
class Express {
 public:
  Express(const Workload& workload, Arrivals& arrivals)
      : workload_(workload), arrivals_(arrivals) {}

  void on_progress(const Progress& progress);
  /// Sends the jobs that have arrived, and now and then the verdicts on those that have ended.
  void send(TimePoint now, Outbox& out);

 private:
  const Workload& workload_;
  Arrivals& arrivals_;
  std::vector<std::uint32_t> unfinished_;  ///< Tasks of each job that was offered, by id.
  Serial serial_ = 0;
  std::vector<AttemptId> recorded_;
  std::vector<JobId> retired_;
};

}  // namespace rota::sim
