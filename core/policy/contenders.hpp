// The search for the time at which enough workers have room together.
#pragma once

#include "core/model/neighbours.hpp"
#include "core/model/resources.hpp"
#include "core/policy/gpu_plan.hpp"
#include "core/policy/profile.hpp"

namespace rota::policy {

/// One worker's part in it.
struct Contender {
  const Profile* profile = nullptr;
  const GpuPlan* gpus = nullptr;
  const Need* need = nullptr;
  const Labels* labels = nullptr;
  std::size_t worker = 0;
  TimePoint latest = never;  ///< After which the job cannot start there.
  TimePoint start = TimePoint::min();

  /// When it first has room, and no task that it must be apart from. It gives up past `by`.
  TimePoint earliest(const Request& request, const Neighbours& neighbours, TimePoint from,
                     TimePoint by = never) const;
};

/// The first time from `from` on at which a contender for each node can start, or `never`. Those
/// that can then are left with that time as their `start`.
TimePoint earliest_together(std::vector<Contender>& contenders, const Request& request,
                            const Neighbours& neighbours, TimePoint from);

}  // namespace rota::policy
