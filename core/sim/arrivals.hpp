#pragma once

#include "core/messages/requests.hpp"
#include "core/sim/workload.hpp"

namespace rota {

/// A replay's client. It submits the jobs in order of time, so the nth has the id n.
class Arrivals {
 public:
  explicit Arrivals(const Workload& workload);

  /// The job's place in the workload.
  std::size_t place_of(JobId id) const { return places_[raw(id) - 1]; }
  TimePoint time_of(JobId id) const { return TimePoint{workload_.jobs[place_of(id)].submit}; }
  /// When the next job arrives after `now`, which never goes back.
  TimePoint next_after(TimePoint now);

  /// The next submission, if a job that has arrived is still to be submitted. It has those that
  /// have arrived, and later ones too if it would have fewer than `least` jobs.
  std::optional<Submit> take(TimePoint now, std::size_t least);

 private:
  const Workload& workload_;
  std::vector<std::size_t> places_;
  std::vector<JobId> ids_;  ///< By place.
  std::size_t arrived_ = 0;
  std::size_t submitted_ = 0;
  Shared<Words> no_environment_ = share(Words{});
};

}  // namespace rota
