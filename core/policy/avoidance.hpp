#pragma once

#include "core/policy/waiting.hpp"

namespace rota::policy {

/// Knows on which workers each job keeps failing, and narrows the shapes of waiting jobs to keep
/// them off those. A retry also avoids the workers on which it has failed, while enough
/// others could hold it.
class Avoidance {
 public:
  explicit Avoidance(Timeline& timeline) : timeline_(timeline) {}

  void on_news(const Avoided& news);
  bool concerns(const Waiting& job) const {
    return job.ticket.failed_on || (!by_job_.empty() && by_job_.contains(job.id()));
  }
  /// The shape by which to look for room. The caller must `drop` it. A retry that has waited
  /// `since` then for too long takes a shape only if that has a start to look forward to.
  Shape& shape_for(const Waiting& job, TimePoint since) const;
  /// The names of the first few workers that could hold the job, and that it is kept off.
  std::vector<std::string> avoided_by(const Waiting& job) const;

 private:
  using Names = std::vector<std::string>;

  /// Adds the names of those that are still there.
  void add_names(const std::vector<WorkerId>& workers, Names& to) const;

  Timeline& timeline_;
  std::map<JobId, Avoided> by_job_;
  Avoided for_every_job_;
};

}  // namespace rota::policy
