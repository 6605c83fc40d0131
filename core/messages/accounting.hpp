// Messages to and from the accountant, which sums what all the processes of an instance have done.
#pragma once

#include "core/model/activity.hpp"
#include "core/model/job.hpp"

namespace rota::inline messages {

/// Processes report when their clocks pass a multiple of this, so all cover the same intervals.
inline constexpr Duration usage_beat = std::chrono::milliseconds{250};

/// From a process's router: what is new since its last one.
struct Usage {
  Shared<Activity> activity;  ///< Apart, so that it does not make every message larger.
  std::uint64_t round = 0;    ///< The latest `ReadMeter` that it has had.
  ROTA_FIELDS(activity, round)
};

/// To a process's router, which sends a `Usage` at once.
struct ReadMeter {
  std::uint64_t round = 0;
  ROTA_FIELDS(round)
};

struct GetAccounts {
  Duration span = endless;  ///< How far back to go.
  ROTA_FIELDS(span)
};

/// A stretch of an instance's life, up to now.
struct Period {
  TimePoint from{};
  Account all;
  /// Only of the intervals with the most tasks. A task costs less the busier Rota is, and it is at
  /// full speed that the costs bound a run.
  Account busiest;
  std::int64_t peak_tasks_per_s = 0;
  ROTA_FIELDS(from, all, busiest, peak_tasks_per_s)
};

struct Accounts {
  Shared<Period> period;
  Shared<Activity> activity;  ///< Since the scheduler last started, whatever the span.
  std::uint64_t silent = 0;  ///< Processes that did not answer, and whose latest costs are missing.

  bool is_valid() const { return period && activity; }
  ROTA_FIELDS(period, activity, silent)
};

}  // namespace rota::inline messages
