#pragma once

#include "actors/metrics/snapshot.hpp"
#include "cli/command_specs.hpp"
#include "cli/output/terminal.hpp"

namespace rota::daemon {

/// `--since`, or `endless`.
Duration span_of(const config::Options& options);
/// With a warning if some process did not answer.
actors::Snapshot take_snapshot(client::Client& client, Duration span);

/// A short length, to three digits: `41.2µs`, `3.05ms`, `12.0s`.
std::string cost_text(double seconds);
std::string verdict_text(const Account& account);
/// What to do about the largest term.
std::string advice_for(const actors::Snapshot& snapshot);

int overhead_command(const cli::Invocation& call);
int metrics_command(const cli::Invocation& call);

}  // namespace rota::daemon
