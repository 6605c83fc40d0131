// These functions read the machine's clocks. core/model/time.hpp says which clock is for what.
#pragma once

#include <string>

#include "core/model/time.hpp"

namespace rota::os {

/// Reads the steady clock, which also runs while the machine sleeps.
TimePoint steady_now();
WallTime wall_now();
/// Returns how long the machine has been awake. It is for the lengths that must leave out the
/// machine's sleep, such as a task's time limit and Rota's own costs.
Duration awake_time();

/// A smaller change of the wall clock than this is taken for an error in reading it.
inline constexpr Duration least_clock_step = std::chrono::milliseconds{1};

/// Returns how the wall clock is set against the steady clock. The result is exactly the same each
/// time, until somebody sets the wall clock.
WallClock read_wall_clock();

/// Returns a text that makes another process on this machine share this one's steady clock.
std::string steady_clock_origin();
/// Takes that text. Call it before any thread starts.
void set_steady_clock_origin(const std::string& origin);

}  // namespace rota::os
