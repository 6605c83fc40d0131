// This is the base of the policies that choose freely among the waiting jobs. Without it, they
// could pass one job over for ever.
#pragma once

#include <tuple>

#include <rota/backfill.hpp>

namespace rota::plugin {

/// Returns a key that sorts jobs as the queue does.
inline auto order_key_of(const JobInfo& job) {
  return std::tuple{-std::int64_t{job.priority}, job.submitted, job.id};
}

/// Jobs that have waited for `max-wait` are *overdue*, and go by the backfill rule. So do the jobs
/// ahead of them, or an urgent one would wait behind their reservations. The rest are for `place`.
class BackfillOverdue : public Backfill {
 public:
  explicit BackfillOverdue(const Parameters& parameters)
      : Backfill(parameters.number("queue-depth"), parameters.number("overdue-depth")),
        max_wait_(parameters.duration("max-wait")) {}

  /// Returns a description with this class's parameters and the subclass's own.
  static Description describe_with(std::vector<Parameter> own) {
    own.push_back({.name = "overdue-depth",
                   .type = Parameter::Type::depth,
                   .default_value = "100",
                   .meaning = "How many jobs past max-wait hold a reservation at once",
                   .least = 1});
    return {.uses = {"queue-depth", "max-wait"}, .declares = std::move(own)};
  }

  void run(Pass& pass) override {
    pass.limit_depth(queue_depth());
    serve_overdue(pass);
    // With a single shape there is no choice to make.
    if (pass.shapes() == 1) pass.allow_successors(false);
    // No job of a lower priority is to take the free part of what a preemption counts on.
    preempt_in_order(pass, /*stops_at_room=*/true);
    place(pass);
    preempt_in_order(pass, /*stops_at_room=*/false);
  }

 protected:
  /// Starts whichever of the remaining jobs the policy chooses.
  virtual void place(Pass& pass) = 0;

 private:
  /// With `stops_at_room`, this ends at the first job that could start, which is for `place`.
  static void preempt_in_order(Pass& pass, bool stops_at_room) {
    if (!pass.lowest_preemptible()) return;
    Preemptor preemptor{pass};
    for (Job* job = pass.first(); job != nullptr && preemptor.may_serve(job);
         job = pass.next(job)) {
      if (stops_at_room && pass.has_room(job)) return;
      preemptor.make_room(job);
    }
  }

  /// If the job is not overdue yet, this also asks for a pass at the time when it will be.
  bool is_overdue(Pass& pass, const JobInfo& job) const {
    if (max_wait_ == no_limit) return false;
    const auto due = job.submitted + max_wait_;
    if (due > pass.now()) pass.request_pass(due);
    return due <= pass.now();
  }

  void serve_overdue(Pass& pass) {
    std::optional<std::int32_t> lowest;  // This is the lowest priority that has an overdue job.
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
    // The walk has not reached these jobs, so nothing would start them at their reserved time.
    for (Job* job : pass.reserved()) {
      if (order_key_of(pass.describe(job)) >= order_key_of(pass.describe(rest))) pass.release(job);
    }
  }

  Duration max_wait_;
};

}  // namespace rota::plugin
