#pragma once

#include "core/messages/expecting.hpp"
#include "core/policy/strategy.hpp"
#include "core/policy/view.hpp"

namespace rota::policy {

/// Says how long the jobs' tasks should run by the strategy's judgement, and roughly when the last
/// should end. For that it takes all the workers as one pool, on which the running tasks end, and
/// then the waiting ones start in turn. Other waiting jobs go first if they have a higher priority
/// or are shorter.
Expected expect(const ExpectJobs& question, View& view, const Strategy& strategy, TimePoint now);

}  // namespace rota::policy
