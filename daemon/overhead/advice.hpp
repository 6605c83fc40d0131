// Puts an instance's overhead into words, for `rota overhead` and `rota report`.
#pragma once

#include "actors/metrics/snapshot.hpp"

namespace rota::daemon {

/// Writes a length of time with three digits, such as `41.2µs`, `3.05ms` or `12.0s`.
std::string cost_text(double seconds);
/// Names an actor in a sentence, such as `the queue actor` or `the hub`.
std::string actor_text(std::string_view name);
/// Says whether Rota or the tasks themselves limit the work, and gives the figures that show it.
std::string verdict_text(const Account& account);
/// Says what the user can do about the largest term of the overhead.
std::string advice_for(const actors::Snapshot& snapshot);

}  // namespace rota::daemon
