#pragma once

#include "actors/metrics/snapshot.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace rota {

/// `--since`, or `endless`.
Duration span_of(const Options& options);
/// With a warning if some process did not answer.
Snapshot take_snapshot(Client& client, Duration span);

/// A short length, to three digits: `41.2µs`, `3.05ms`, `12.0s`.
std::string cost_text(double seconds);
std::string verdict_text(const Account& account);
/// What to do about the largest term.
std::string advice_for(const Snapshot& snapshot);

int overhead_command(const Invocation& call);
int metrics_command(const Invocation& call);

}  // namespace rota
