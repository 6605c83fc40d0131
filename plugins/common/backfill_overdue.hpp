// For policies that choose freely among the waiting jobs, and so could pass one over for ever.
#pragma once

#include <tuple>

#include "backfill.hpp"

namespace rota::plugin {

/// Sorts as the queue does.
inline auto rank_of(const JobInfo& job) {
  return std::tuple{-std::int64_t{job.priority}, job.submitted, job.id};
}

/// Jobs that have waited for `max-wait` are *overdue*, and go by the backfill rule. So do the jobs
/// ahead of them, or an urgent one would wait behind their reservations. The rest are for `place`.
class BackfillOverdue : public Backfill {
 public:
  explicit BackfillOverdue(const Parameters& parameters)
      : Backfill(parameters.number("queue-depth"), parameters.number("overdue-depth")),
        max_wait_(parameters.duration("max-wait")) {}

  static Description describe_with(std::vector<Parameter> own) {
    own.push_back({"overdue-depth", Parameter::Type::depth, "100",
                   "How many jobs past max-wait hold a reservation at once", 1});
    return {{"queue-depth", "max-wait"}, std::move(own)};
  }

  void run(Pass& pass) override {
    pass.limit_depth(queue_depth());
    serve_overdue(pass);
    // With a single shape there is no choice to make.
    if (pass.fronts().size() == 1) pass.allow_successors(false);
    place(pass);
  }

 protected:
  virtual void place(Pass& pass) = 0;

 private:
  /// Asks for a pass at the time when it will be, if it is not.
  bool is_overdue(Pass& pass, const JobInfo& job) const {
    if (max_wait_ == no_limit) return false;
    const auto due = job.submitted + max_wait_;
    if (due > pass.now()) pass.request_pass(due);
    return due <= pass.now();
  }

  void serve_overdue(Pass& pass) {
    std::optional<std::int32_t> lowest;  // Of the priorities that have an overdue job.
    for (Job* job = max_wait_ == no_limit ? nullptr : pass.first(); job != nullptr;
         job = pass.next_priority(job)) {
      if (const auto info = pass.describe(job); is_overdue(pass, info)) lowest = info.priority;
    }
    Job* rest = walk(pass, [&](Job* job) {
      if (!lowest || !(has_reservations_left() || pass.reservation(job))) return false;
      const auto info = pass.describe(job);
      return info.priority > *lowest || is_overdue(pass, info);
    });
    if (rest == nullptr) return;
    // Nothing would start these at their time.
    for (Job* job : pass.reserved()) {
      if (rank_of(pass.describe(job)) >= rank_of(pass.describe(rest))) pass.release(job);
    }
  }

  Duration max_wait_;
};

}  // namespace rota::plugin
