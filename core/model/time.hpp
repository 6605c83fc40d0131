#pragma once

#include <chrono>

namespace rota::inline model {

using Duration = std::chrono::microseconds;
using TimePoint = std::chrono::sys_time<Duration>;

inline constexpr Duration endless = Duration::max();
/// Of any length but `endless`, so that sums of them cannot overflow.
inline constexpr Duration longest_length = std::chrono::years{400};
inline constexpr TimePoint never = TimePoint::max();

/// `start + length`, where an endless length never ends.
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
