// Searches for the time at which enough workers have room together.
#pragma once

#include "core/model/neighbours.hpp"
#include "core/model/resources.hpp"
#include "core/policy/gpu_plan.hpp"
#include "core/policy/profile.hpp"

namespace rota::policy {

/// A contender is one worker in that search. It points to the worker's own plans, or to copies.
struct Contender {
  const Profile* profile = nullptr;
  const GpuPlan* gpus = nullptr;
  const Resources* capacity = nullptr;
  const Labels* labels = nullptr;
  std::size_t worker = 0;              ///< This is its place in the order of joining.
  TimePoint latest = never;            ///< After this time, the job cannot start there.
  TimePoint start = TimePoint::min();  ///< The search writes its result here.

  /// Returns the first time from `from` on at which the worker has room, and no task that the job
  /// must be apart from. Returns `never` if that is after `by`.
  TimePoint earliest(const Request& request, const Neighbours& neighbours, TimePoint from,
                     TimePoint by = never) const;
};

/// Returns the first time from `from` on at which a contender for each node can start, or `never`.
/// Those that can start then are left with that time as their `start`.
TimePoint earliest_together(std::vector<Contender>& contenders, const Request& request,
                            const Neighbours& neighbours, TimePoint from);

}  // namespace rota::policy
