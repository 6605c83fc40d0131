// Measures how well the presets `adaptive` and `fair` do, and how soon a preemption makes room.
#include "tests/bench/mixed.hpp"

namespace rota::test {
namespace {

/// Prints the figures of `adaptive` on the workload, beside those of EASY at full depth.
void compare_with_easy(const Shell& shell, const std::string& name, const std::string& workload) {
  const auto easy = fmt::format("rota sim {} --json --preset easy --set queue-depth=all", workload);
  const auto adaptive = fmt::format("rota sim {} --json --preset adaptive", workload);
  const std::array results{must(shell, easy), must(shell, adaptive)};
  const auto figure = [&](std::size_t nth, const char* field) {
    return number_after(fmt::format("\"{}\":", field), results.at(nth));
  };
  const auto ratio = [&](const char* field) { return figure(1, field) / figure(0, field); };
  const auto [easy_s, adaptive_s] = in_turn(shell, easy, adaptive, 3);
  fmt::print("{:<28}{:>10.1f}{:>10.1f}{:>12.2f}{:>14.2f}{:>14.2f}\n", name,
             figure(0, "mean_bounded_slowdown"), figure(1, "mean_bounded_slowdown"),
             ratio("mean_wait_s"), ratio("max_wait_s"), adaptive_s / easy_s);
}

/// Writes `limits.jsonl` and `none.jsonl`, whose jobs arrive at random at 90% of the CPUs' load.
void write_mixed_arrivals(const Shell& shell, int jobs, int workers) {
  shell.write("arrivals.py", R"(import json, pathlib, random, sys
import mixed
count, workers, seed = map(int, sys.argv[1:])
mixed.write("round", count, workers, pathlib.Path("."), seed)
jobs = [json.loads(line) for line in open("jobs.jsonl")]
cpus = sum(mixed.KINDS[nth % len(mixed.KINDS)][0] for nth in range(workers))
span = sum(job["cpus"] * int(job["runtime"][:-1]) for job in jobs) / cpus / 0.9
dice = random.Random(seed)
with open("limits.jsonl", "w") as limits, open("none.jsonl", "w") as none:
    for job, time in zip(jobs, sorted(dice.uniform(0, span) for _ in jobs)):
        job["submit"] = f"{int(time)}s"
        print(json.dumps(job), file=limits)
        del job["time"]
        print(json.dumps(job), file=none)
)");
  must(shell, fmt::format("PYTHONPATH='{}' python3 -B arrivals.py {} {} {}",
                          scenarios_folder.string(), jobs, workers,
                          std::stoi(os::environment_variable("ROTA_BENCH_SEED").value_or("1"))));
}

}  // namespace

void measure_adaptive() {
  if (!has_mixed_scenario()) return;
  const Shell shell;
  fmt::print(
      "Mean bounded slowdown, and adaptive's other figures over easy's; times in turn, median of "
      "3\n");
  fmt::print("{:<28}{:>10}{:>10}{:>12}{:>14}{:>14}\n", "workload", "easy", "adaptive", "mean wait",
             "longest wait", "replay time");
  for (const auto* log : {"KTH-SP2", "RICC", "lublin-256", "HPC2N-excerpt"})
    compare_with_easy(shell, log,
                      fmt::format("'{}/../traces/{}.swf.gz'", scenarios_folder.string(), log));
  for (const int workers : {10, 50}) {
    write_mixed_arrivals(shell, 10'000, workers);
    compare_with_easy(shell, fmt::format("{} workers, with limits", workers),
                      "limits.jsonl --cluster cluster.toml");
    compare_with_easy(shell, fmt::format("{} workers, without limits", workers),
                      "none.jsonl --cluster cluster.toml");
  }
}

void measure_fair() {
  for (const int weight : {1, 3}) {
    const Shell shell;
    const Instance instance{shell, "fair",
                            fmt::format("--cpus 16 --preset fair --set weights=ann={}", weight)};
    const auto usage =
        must(shell, fmt::format(R"({0} submit --group ann --array 1-100000 -- sleep 0.2
        {0} submit --group bob --array 1-100000 --cpus 5 -- sleep 0.5
        sleep 20; {0} usage --json | grep '"ann"'; {0} cancel 1 2)",
                                instance.command()));
    fmt::print("With a weight of {}, tasks of 1 CPU get {:.1f}% of 20 s against tasks of 5 CPUs\n",
               weight, 100 * number_after("\"share\":", usage));
  }
}

void measure_preemption() {
  const Shell shell;
  const Instance idle{shell, "idle", "--cpus 2"};
  const Instance busy{shell, "busy", "--cpus 2"};
  for (const std::string trap : {"", "trap '' TERM; "}) {
    const auto id = must(
        shell,
        fmt::format("{} submit --preemptible --grace 1s --array 1-2 -- sh -c \"{}exec sleep 1000\"",
                    busy.command(), trap));
    std::vector<double> alone;
    std::vector<double> preempting;
    for (int round = 0; round < 11; ++round) {
      await_full_workers(shell, busy);
      alone.push_back(seconds_for(shell, idle.command() + " submit --wait -- true"));
      preempting.push_back(
          seconds_for(shell, busy.command() + " submit --wait --priority 1 -- true"));
    }
    const double grace_s = trap.empty() ? 0 : 1;
    fmt::print(
        "An urgent job whose victim {}: {:.1f} ms{}, {:.1f} x on an idle instance ({:.1f} ms); "
        "median of 11\n",
        trap.empty() ? "ends at TERM" : "ignores TERM", 1e3 * (median_of(preempting) - grace_s),
        trap.empty() ? "" : " beyond the grace",
        (median_of(preempting) - grace_s) / median_of(alone), 1e3 * median_of(alone));
    must(shell, fmt::format("{0} cancel {1} {0} wait", busy.command(), id));
  }
}

}  // namespace rota::test
