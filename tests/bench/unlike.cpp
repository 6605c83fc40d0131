// These parts measure work in which no two jobs and no two workers are equal.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/bench/mixed.hpp"
#include "tests/bench/race.hpp"

namespace rota::test {
namespace {

struct Cost {
  double cpu_s = 0;
  double peak_bytes = 0;
};

Cost cost_of(const Shell& shell, const std::string& command) {
  auto child = shell.start("exec " + command + " >/dev/null");
  int status = 0;
  rusage usage{};
  const bool has_ended = wait4(child.pid(), &status, 0, &usage) == child.pid();
  child.detach();
  if (!has_ended || status != 0)
    throw Error(fmt::format("`{}` failed: {}", command, shell.read("background.log")));
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime),
          1024 * static_cast<double>(usage.ru_maxrss)};
}

}  // namespace

void measure_unlike_tasks() {
  constexpr int arrays = 10;
  const Shell shell;
  shell.write("jobs.jsonl", unlike_jobs(many));
  std::string sweeps;
  for (int nth = 0; nth < arrays; ++nth) {
    sweeps +=
        fmt::format(R"({{"command": ["/bin/true"], "array": "1-{}", "mem": "{}M", "time": "{}m"}})"
                    "\n",
                    many / arrays, unlike_megabytes(100 * nth), unlike_minutes(nth));
  }
  shell.write("sweeps.jsonl", sweeps);
  shell.write("script", "#!/bin/true\n");
  const Instance instance{shell, "instance", "--cpus 2"};
  fmt::print("/bin/true on 2 slots, journal and accounting on\n");
  race({loop_in(shell),
        script_in(shell, "separate jobs of 997 sizes and 13 limits", many,
                  "rota submit --wait --file jobs.jsonl"),
        script_in(shell, "ten unlike arrays at once", many,
                  "rota submit --wait --file sweeps.jsonl"),
        script_in(shell, "sbatch --wait --array, with no output file", many,
                  fmt::format(
                      "\"$(rota slurm-path)/sbatch\" --wait -t 5 -o /dev/null --array 1-{} script",
                      many))});
}

void measure_mixed_replay() {
  if (!has_mixed_scenario()) return;
  const Shell shell;
  write_mixed(shell, "small", 5'000, 50);
  write_mixed(shell, "large", 50'000, 500);
  write_mixed(shell, "equal", 50'000, 500, /*has_equal_disks=*/true);
  fmt::print("The first hour of mixed.py free, in turn, median of {}\n", rounds);
  fmt::print("{:<14}{:>16}{:>18}{:>8}{:>12}{:>16}\n", "preset", "5,000 on 50", "50,000 on 500",
             "ratio", "peak MB", "x equal disks");
  for (const auto* preset :
       {"easy", "hybrid", "conservative", "gpu", "multilevel", "flow", "fair", "adaptive"}) {
    const auto replay = [&](const char* folder) {
      return cost_of(
          shell,
          fmt::format("rota sim {0}/jobs.jsonl --cluster {0}/cluster.toml --until 1h --preset {1}",
                      folder, preset));
    };
    std::vector<double> small;
    std::vector<double> large;
    double peak_bytes = 0;
    for (int round = 0; round < rounds; ++round) {
      small.push_back(replay("small").cpu_s);
      const auto cost = replay("large");
      large.push_back(cost.cpu_s);
      peak_bytes = std::max(peak_bytes, cost.peak_bytes);
    }
    fmt::print("{:<14}{:>10.3f} CPU s{:>12.3f} CPU s{:>8.1f}{:>12.0f}{:>16.2f}\n", preset,
               median_of(small), median_of(large), median_of(large) / median_of(small),
               peak_bytes / megabyte, peak_bytes / replay("equal").peak_bytes);
    std::ignore = std::fflush(stdout);
  }
}

void measure_churn() {
  if (!has_mixed_scenario()) return;
  constexpr int visitors = 1'000;
  constexpr int at_once = 20;
  constexpr int residents = 50;
  const Shell shell;
  const Instance visited{shell, "visited", "--no-worker"};
  const Instance quiet{shell, "quiet", "--no-worker"};
  const auto visited_workers = start_mixed_workers(shell, visited, residents);
  const auto quiet_workers = start_mixed_workers(shell, quiet, residents);
  for (const auto* instance : {&visited, &quiet}) {
    submit_mixed(shell, *instance, 20'000);
    await_full_workers(shell, *instance);
  }
  for (int nth = 0; nth < visitors;) {
    std::vector<os::Child> group;
    for (; group.size() < at_once; ++nth) {
      group.push_back(shell.start(
          fmt::format("exec {} worker --name v{} --emulate 1 --cpus {} --mem {}M --disk {}M",
                      visited.command(), nth, 4 + nth % 29, 30'000 + 7 * nth, 500'000 + 37 * nth)));
    }
    await_workers(shell, visited, residents + at_once);
    for (const auto& visitor : group) visitor.signal(SIGTERM);
    for (auto& visitor : group) visitor.wait();
    await_workers(shell, visited, residents);
  }
  // The allocator gives freed pages back over 10 s, and only while it is in use.
  must(shell,
       fmt::format("for _ in {{1..300}}; do {} status; {} status; sleep 0.1; done >/dev/null",
                   visited.command(), quiet.command()));
  const double none = resident_bytes(shell, quiet);
  const double churned = resident_bytes(shell, visited);
  fmt::print(
      "With 20,000 unlike jobs, after {} unlike workers have come and gone: {:.1f} MB, {:.2f} x "
      "after none ({:.1f} MB)\n",
      visitors, churned / megabyte, churned / none, none / megabyte);
}

void measure_sweep_memory() {
  const Shell shell;
  const Instance instance{shell, "instance", "--no-worker"};
  must(shell, fmt::format(
                  "seq {0} | sed 's|.*|data/sample-&.dat|' >lines; echo model,rate,seed >rows.csv; "
                  "seq {0} | sed 's|.*|resnet-&,0.0&,&|' >>rows.csv",
                  million));
  fmt::print("The client's peak memory for a sweep of {} items\n", million);
  for (const auto& [file, sweep] :
       {std::pair{"lines", "--each-line lines -- convert {}"},
        {"rows.csv", "--each-row rows.csv -- train {model} {rate} {seed}"}}) {
    const auto peak = cost_of(shell, fmt::format("rota submit {}", sweep)).peak_bytes;
    const auto size = static_cast<double>(file_size(shell.path() / file));
    fmt::print("  {:<10}{:>6.1f} MB, {:.2f} x the file ({:.1f} MB)\n", file, peak / megabyte,
               peak / size, size / megabyte);
  }
}

}  // namespace rota::test
