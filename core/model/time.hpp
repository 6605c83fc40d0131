#pragma once

#include <chrono>

namespace rota {

using Duration = std::chrono::microseconds;
using TimePoint = std::chrono::sys_time<Duration>;

inline constexpr Duration endless = Duration::max();
inline constexpr TimePoint never = TimePoint::max();

/// `start + length`, where an endless length never ends.
constexpr TimePoint after(TimePoint start, Duration length) {
  return length == endless || start == never ? never : start + length;
}

constexpr double in_seconds(Duration length) {
  return std::chrono::duration<double>(length).count();
}

}  // namespace rota
