#pragma once

#include <set>
#include <string>

#include "core/resource/allocations.hpp"
#include "core/resource/ready_tasks.hpp"
#include "core/resource/workers.hpp"

namespace rota::resource {

/// Connects `WorkerHealth`, which sees only how attempts end, with the workers as they are. It
/// searches for alternatives to the suspects, recalls the successors of the workers that are to be
/// avoided, and names bad workers in the log.
/// Invariant: a worker is logged once for each time that it turns out to be bad.
class HealthReview {
 public:
  HealthReview(WorkerHealth& health, const ReadyTasks& ready, Sessions& sessions,
               const Workers& workers, const Allocations& allocations, News& news)
      : health_(health),
        ready_(ready),
        sessions_(sessions),
        workers_(workers),
        allocations_(allocations),
        news_(news) {}

  void review_if_due(TimePoint now, Outbox& out);

 private:
  /// This is the `WorkerHealth::FindAlternative` of a review.
  Alternative find_alternative(JobId id, const Suspicion& suspicion,
                               const std::set<std::string>& failed_programs, TimePoint now) const;
  Alternative find_alternative_for(const Request& request, JobId id, const Suspicion& suspicion,
                                   const std::set<std::string>& failed_programs,
                                   TimePoint now) const;
  void log_bad_workers(Outbox& out);

  WorkerHealth& health_;
  const ReadyTasks& ready_;
  Sessions& sessions_;
  const Workers& workers_;
  const Allocations& allocations_;
  News& news_;

  std::set<WorkerId> logged_as_bad_;
};

}  // namespace rota::resource
