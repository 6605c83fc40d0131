#pragma once

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Knows on which workers each job keeps failing, and narrows the shapes of waiting jobs to keep
/// them off those. A retry also avoids the workers on which it has failed, while enough others
/// could hold it.
///
/// Invariant: `by_job_` has only jobs for which some worker is avoided or on trial.
class Avoidance {
 public:
  explicit Avoidance(Timeline& timeline) : timeline_(timeline) {}

  void on_news(const Avoided& news);
  /// Returns whether the job may have to keep off some worker that its request allows.
  bool concerns(const WaitingJob& job) const {
    return job.entry.failed_on || (!by_job_.empty() && by_job_.contains(job.id()));
  }
  /// Returns the shape by which the job looks for room, which the caller must release. A retry that
  /// has waited too long `since` that time is narrowed only as far as it would still have a slot.
  Shape& acquire_shape_for(const WaitingJob& job, TimePoint since) const;
  /// Returns the names of the first few workers that could hold the job, and that it is kept off.
  std::vector<std::string> avoided_by(const WaitingJob& job) const;

 private:
  using Names = std::vector<std::string>;

  /// Adds the names of those workers that have not left.
  void add_names(const std::vector<WorkerId>& workers, Names& to) const;

  Timeline& timeline_;
  std::map<JobId, Avoided> by_job_;
  Avoided for_every_job_;
};

}  // namespace rota::policy
