// These messages go to and from the accountant, which sums what all the processes of an instance
// have done.
#pragma once

#include "core/model/activity.hpp"
#include "core/model/job.hpp"

namespace rota::inline messages {

/// Processes report when their clocks pass a multiple of this, so all cover the same intervals.
inline constexpr Duration usage_beat = std::chrono::milliseconds{250};

/// A process's router sends this, with what is new since its last one.
struct Usage {
  /// It is behind a pointer, so that it does not make every message larger.
  Shared<Activity> activity;
  /// This is the round of the latest `ReadMeter` that the process has had.
  std::uint64_t round = 0;
  ROTA_FIELDS(activity, round)
};

/// Asks a process's router to send a `Usage` at once.
struct ReadMeter {
  std::uint64_t round = 0;
  ROTA_FIELDS(round)
};

struct GetAccounts {
  Duration span = endless;  ///< The answer covers this much time, back from now.
  ROTA_FIELDS(span)
};

/// Describes a stretch of an instance's life, up to now.
struct Period {
  WallTime from{};
  Account all;
  /// This covers only the intervals with the most tasks. A task costs less the busier Rota is, and
  /// the costs bound a run only at full speed.
  Account busiest;
  std::int64_t peak_tasks_per_s = 0;
  ROTA_FIELDS(from, all, busiest, peak_tasks_per_s)
};

struct Accounts {
  Shared<Period> period;
  /// This covers the time since the scheduler last started, whatever the span.
  Shared<Activity> activity;
  /// This counts the processes that did not answer, whose latest costs are missing.
  std::uint64_t silent = 0;

  bool is_valid() const { return period && activity; }
  ROTA_FIELDS(period, activity, silent)
};

}  // namespace rota::inline messages
