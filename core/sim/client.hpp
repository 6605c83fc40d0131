#pragma once

#include "core/messages/requests.hpp"
#include "core/sim/workload.hpp"

namespace rota::sim {

/// Stands in for the client in a replay. The times that it is given must never go back.
/// Invariant: jobs are submitted in order of time, so the nth to arrive gets the id n.
class ReplayClient {
 public:
  explicit ReplayClient(const Workload& workload);

  /// Returns the job's index in `Workload::jobs`.
  std::size_t index_of(JobId id) const { return indices_[raw(id) - 1]; }
  JobId id_at(std::size_t index) const { return ids_.at(index); }
  /// Returns how many jobs have arrived.
  std::size_t arrived_by(TimePoint now);
  /// Returns when the next job arrives, or `never`.
  TimePoint next_arrival_after(TimePoint now);
  /// Returns when the first job arrives that has not been submitted, or `never`.
  TimePoint next_submission() const {
    return submitted_ < indices_.size() ? arrival_of(submitted_) : never;
  }
  /// Returns the next submission, or nothing once every job that arrives by then is submitted.
  std::optional<Submit> take_submission(TimePoint now);

 private:
  TimePoint arrival_of(std::size_t nth) const {
    return TimePoint{workload_.jobs[indices_[nth]].submit};
  }

  const Workload& workload_;
  std::vector<std::size_t> indices_;  ///< These are the jobs' indices in order of arrival.
  std::vector<JobId> ids_;            ///< These are the jobs' ids in the workload's order.
  std::size_t arrived_ = 0;
  std::size_t submitted_ = 0;
  Shared<Words> no_environment_ = share(Words{});
};

}  // namespace rota::sim
