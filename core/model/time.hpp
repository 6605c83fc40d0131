// The machines know two clocks. Every deadline, order and length of time is by the steady clock.
// The wall clock is only for the times that people read, and the two types do not mix.
#pragma once

#include <chrono>

namespace rota::inline model {

using Duration = std::chrono::microseconds;

/// The steady clock never goes back or jumps. It agrees with the wall clock when a process starts,
/// and keeps its pace if somebody then sets the wall clock. The processes of one scheduler share
/// it, and so do a worker and its keepers.
struct SteadyClock {};
using TimePoint = std::chrono::time_point<SteadyClock, Duration>;

/// A time as the system's clock shows it. Journals store these, and clients get them.
using WallTime = std::chrono::sys_time<Duration>;

/// Converts between the two clocks, as the wall clock is set at present.
struct WallClock {
  Duration lead{};  ///< The wall clock is this far ahead of the steady clock.

  WallTime at(TimePoint time) const { return WallTime{time.time_since_epoch() + lead}; }
  TimePoint to_steady(WallTime time) const { return TimePoint{time.time_since_epoch() - lead}; }
};

inline constexpr Duration endless = Duration::max();
/// No length but `endless` is longer than this, so that sums of lengths cannot overflow.
inline constexpr Duration longest_length = std::chrono::years{400};
inline constexpr TimePoint never = TimePoint::max();

/// Returns `start + length`, or `never` if the length is endless or the sum would overflow.
constexpr TimePoint after(TimePoint start, Duration length) {
  Duration::rep end = 0;
  const bool is_past_all_time =
      __builtin_add_overflow(start.time_since_epoch().count(), length.count(), &end);
  return length == endless || is_past_all_time ? never : TimePoint{Duration{end}};
}

constexpr double in_seconds(Duration length) {
  return std::chrono::duration<double>(length).count();
}

}  // namespace rota::inline model
