// These rules about time hold in every replay, of one instance or of a tree.
#pragma once

#include "core/model/errors.hpp"
#include "core/model/settings.hpp"
#include "core/model/time.hpp"

namespace rota::sim {

/// This is well within what a `TimePoint` can hold, even with long limits on top.
inline constexpr TimePoint end_of_time{std::chrono::years{10'000}};

/// Returns when a task ends. Throws `InputError` if that is too far in the future.
inline TimePoint end_of_run(TimePoint start, Duration length) {
  const auto end = after(start, length);
  if (end > end_of_time) throw InputError("this workload would run for over 10,000 years");
  return end;
}

/// Returns settings under which no worker is ever given up for its silence.
inline Settings without_heartbeats(Settings settings) {
  settings.values["worker-timeout"].number = endless.count();
  return settings;
}

}  // namespace rota::sim
