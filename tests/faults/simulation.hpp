// Each seed makes a cluster, a workload and a series of faults.
#pragma once

#include <functional>

#include "tests/faults/observations.hpp"

namespace rota::test {

constexpr unsigned shards = 12;
/// In the seeds after this one, most jobs stage inputs. It is a multiple of `shards`.
constexpr unsigned last_seed_without_inputs = 1'200'000;

/// The shards past the eighth have trees of up to three levels, with fixed and elastic children.
inline bool has_children(unsigned seed) { return (seed - 1) % shards >= 8; }

struct SeedResult {
  faults::Observations observed;
  std::uint64_t fingerprint = 0;
};

using Trace = std::function<void(const std::string&)>;

/// Runs one seed. `trace` gets all that happens, and at the end all that ran and all that is
/// recorded.
SeedResult run_seed(unsigned seed, Trace trace = {});

}  // namespace rota::test
