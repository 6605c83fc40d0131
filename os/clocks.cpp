#include "os/clocks.hpp"

#include <atomic>
#include <ctime>

namespace rota::os {
namespace {

Duration read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec / 1000};
}

/// Returns the time at which the machine booted, as the wall clock is set now.
Duration wall_time_of_boot() {
  // The thread can be interrupted between two readings, so the quickest of a few tries counts.
  constexpr int tries = 3;
  auto least_gap = endless;
  Duration boot{};
  for (int nth = 0; nth < tries; ++nth) {
    const auto before = read_clock(CLOCK_BOOTTIME);
    const auto wall = read_clock(CLOCK_REALTIME);
    const auto gap = read_clock(CLOCK_BOOTTIME) - before;
    if (gap >= least_gap) continue;
    least_gap = gap;
    boot = wall - before;
  }
  return boot;
}

/// Returns the steady clock's reading at the machine's boot.
Duration& steady_time_of_boot() {
  static Duration boot = wall_time_of_boot();
  return boot;
}

}  // namespace

TimePoint steady_now() { return TimePoint{steady_time_of_boot() + read_clock(CLOCK_BOOTTIME)}; }

WallTime wall_now() { return WallTime{read_clock(CLOCK_REALTIME)}; }

Duration awake_time() { return read_clock(CLOCK_MONOTONIC); }

WallClock read_wall_clock() {
  static std::atomic<Duration> known_lead{};
  const auto lead = wall_time_of_boot() - steady_time_of_boot();
  if (std::chrono::abs(lead - known_lead.load()) >= least_clock_step) known_lead = lead;
  return {.lead = known_lead};
}

std::string steady_clock_origin() { return std::to_string(steady_time_of_boot().count()); }

void set_steady_clock_origin(const std::string& origin) {
  steady_time_of_boot() = Duration{std::stoll(origin)};
}

}  // namespace rota::os
