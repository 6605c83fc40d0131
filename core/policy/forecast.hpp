#pragma once

#include "core/policy/backlog.hpp"

namespace rota::policy {

/// When a task without a reservation may be expected to start, if every task runs to its limit and
/// nothing new goes ahead: each task before it is planned in turn, on a copy of the timeline.
/// With `in_order`, none starts before the one ahead. Nothing if tasks without a limit are in the
/// way.
std::optional<TimePoint> estimate_start(const Timeline& timeline, const Backlog& backlog,
                                        const Waiting& job, Position position, TimePoint now,
                                        bool in_order);

}  // namespace rota::policy
