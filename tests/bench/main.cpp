// The benchmark measures the built program in turn with a baseline, and prints ratios. It judges
// nothing.
#include <unistd.h>

#include <cstdio>

#include "tests/bench/harness.hpp"

int main(int argc, char** argv) {
  using namespace rota::test;
  const std::vector<std::pair<std::string, void (*)()>> parts{
      {"peers", measure_peers},
      {"throughput", measure_throughput},
      {"emulated", measure_emulated},
      {"latency", measure_latency},
      {"accounting", measure_accounting},
      {"prediction", measure_prediction},
      {"spread", measure_spread},
      {"placement", measure_placement},
      {"staging", measure_staging},
      {"idle", measure_idleness},
      {"replay", measure_replay},
      {"array", measure_array},
      {"deep-queue", measure_deep_queue},
      {"long-run", measure_long_run},
      {"restart", measure_restart},
      {"depth", measure_depth},
      {"hyperqueue", measure_hyperqueue},
      {"unlike", measure_unlike_tasks},
      {"mixed", measure_mixed_replay},
      {"churn", measure_churn},
      {"polling", measure_polling},
      {"why", measure_why},
      {"top", measure_top},
      {"purge", measure_purge},
      {"scattered", measure_scattered},
      {"sweep-memory", measure_sweep_memory},
      {"adaptive", measure_adaptive},
      {"fair", measure_fair},
      {"preemption", measure_preemption},
      {"python", measure_python}};
  try {
    const std::vector<std::string> wanted{argv + 1, argv + argc};
    std::string names;
    for (const auto& part : parts) names += " " + part.first;
    for (const auto& name : wanted) {
      if (std::ranges::count(parts, name, [](const auto& part) { return part.first; }) == 0)
        throw rota::Error(fmt::format("there is no part '{}': choose among{}", name, names));
    }
    for (const auto& [name, measure] : parts) {
      if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
      fmt::print("== {}\n", name);
      measure();
      fmt::print("\n");
      std::ignore = std::fflush(stdout);
    }
    return 0;
  } catch (const std::exception& error) {
    rota::os::write_all(STDERR_FILENO, std::string{"bench: "} + error.what() + "\n");
    return 1;
  }
}
