// These parts measure what the overhead model's accounting costs, and how well the model predicts.
#include <fmt/format.h>

#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

constexpr const char* unmetered = TEST_BUILD_DIR "/unmetered/bin/rota";

/// The machine's speed wanders by more than the difference sought, so it takes many short pairs.
void weigh(const Shell& shell, const char* what, const std::string& with,
           const std::string& without, int tasks) {
  constexpr int pairs = 40;
  const auto work = fmt::format(" submit --wait --array 1-{} -- /bin/true", tasks);
  std::vector<double> losses;
  for (int pair = 0; pair < pairs; ++pair) {
    const bool is_first = pair % 2 == 0;
    const double first = seconds_for(shell, (is_first ? with : without) + work);
    const double second = seconds_for(shell, (is_first ? without : with) + work);
    losses.push_back(100 * (1 - (is_first ? second / first : first / second)));
  }
  std::ranges::sort(losses);
  fmt::print(
      "{}: the accounting costs {:.1f}% of the rate; median of {} pairs, whose middle half is "
      "{:.1f}% to {:.1f}%\n",
      what, median_of(losses), pairs, losses[pairs / 4], losses[3 * pairs / 4]);
}

void try_predictions(const Shell& shell, int slots, const std::vector<std::string>& fit) {
  const Instance instance{shell, "instance", fmt::format("--cpus {}", slots)};
  for (const auto& sweep : fit) must(shell, instance.command() + " submit --wait --array " + sweep);
  fmt::print("{} slots, fitted on: {}\n", slots, fmt::join(fit, "; "));
  struct Trial {
    const char* runtime;
    const char* command;
    int tasks;
    double predicted = 0;
  };
  std::vector<Trial> trials{{"0", "/bin/true", 6000},
                            {"10ms", "sleep 0.01", 150 * slots},
                            {"100ms", "sleep 0.1", 15 * slots}};
  for (auto& trial : trials) {
    trial.predicted =
        number_after("\"makespan_s\":",
                     must(shell, fmt::format("{} overhead --json --predict --tasks {} --runtime {}",
                                             instance.command(), trial.tasks, trial.runtime)));
  }
  for (const auto& [runtime, command, tasks, predicted] : trials) {
    std::vector<double> times(rounds);
    for (auto& time : times)
      time = seconds_for(shell, fmt::format("{} submit --wait --array 1-{} -- {}",
                                            instance.command(), tasks, command));
    fmt::print("  {:>5} x {:<11} predicted {:.2f} s, measured {:.2f} s (median of {}): {:+.1f}%\n",
               tasks, command, predicted, median_of(times), rounds,
               100 * (predicted / median_of(times) - 1));
  }
}

}  // namespace

void measure_accounting() {
  const Shell shell;
  {
    const Instance with{shell, "with", "--cpus 2"};
    const Instance without{shell, "without", "--cpus 2", unmetered};
    weigh(shell, "2,000 x /bin/true on 2 slots", with.command(), without.command(), 2000);
  }
  const Emulated with{shell, "emulated-with", 800, 19};
  const Emulated without{shell, "emulated-without", 800, 19, unmetered};
  weigh(shell, "50,000 tasks on 800 emulated workers", with.command(), without.command(), 50'000);
}

void measure_prediction() {
  try_predictions(Shell{}, 2, {"1-5000 -- true"});
  try_predictions(Shell{}, 8, {"1-5000 -- true"});
  try_predictions(Shell{}, 2, {"1-2000 -- true", "1-300 -- sleep 0.02", "1-30 -- sleep 0.2"});
  try_predictions(Shell{}, 2, {"1-300 -- sleep 0.02"});
}

}  // namespace rota::test
