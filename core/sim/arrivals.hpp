#pragma once

#include "core/messages/requests.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// A replay's client. It submits the jobs in order of time, so the nth has the id n.
class Arrivals {
 public:
  explicit Arrivals(const Workload& workload);

  /// The job's place in the workload.
  std::size_t place_of(JobId id) const { return places_[raw(id) - 1]; }
  JobId id_at(std::size_t place) const { return ids_.at(place); }
  /// How many jobs have arrived. `now` never goes back, here or below.
  std::size_t arrived_by(TimePoint now);
  TimePoint next_after(TimePoint now);
  /// The next submission, while a job that has arrived is still to be submitted.
  std::optional<Submit> take(TimePoint now);

 private:
  TimePoint time_of(std::size_t nth) const {
    return TimePoint{workload_.jobs[places_[nth]].submit};
  }

  const Workload& workload_;
  std::vector<std::size_t> places_;
  std::vector<JobId> ids_;  ///< By place.
  std::size_t arrived_ = 0;
  std::size_t submitted_ = 0;
  Shared<Words> no_environment_ = share(Words{});
};

}  // namespace rota::sim
