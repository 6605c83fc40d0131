// These parts show whether cost follows change and not size. They use long logs, large arrays, deep
// queues and long runs.
#include <sstream>
#include <thread>

#include "os/files.hpp"
#include "os/system.hpp"
#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

struct LongRun {
  std::vector<double> rates;  ///< There is one rate for each tenth of the tasks.
  std::vector<double> bytes;
};

LongRun run_long(int tasks, int workers) {
  const Shell shell;
  const Instance instance{shell, "long", "--no-worker"};
  auto emulator = shell.start(
      fmt::format("exec {} worker --emulate {} --cpus 16", instance.command(), workers));
  await_workers(shell, instance, workers);
  must(shell, fmt::format("{} submit --array 1-{} -- true", instance.command(), tasks));
  LongRun run;
  while (run.bytes.size() < 10) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    if (emulator.poll()) throw Error("the emulated workers ended: " + shell.read("background.log"));
    const auto tenths =
        static_cast<std::size_t>(status_field(shell, instance, "completed") * 10 / tasks);
    if (tenths > run.bytes.size()) run.bytes.resize(tenths, resident_bytes(shell, instance));
  }
  // The rates come from the tasks' own ends, so they do not depend on that polling.
  std::istringstream ends{must(
      shell,
      fmt::format(
          R"({} jobs 1 --json | sed -E 's/.*"end":([0-9.]+).*/\1/' | LC_ALL=C sort -n | sed -n '1p;0~{}p')",
          instance.command(), tasks / 10))};
  double last = 0;
  ends >> last;
  for (double end = 0; ends >> end; last = end) run.rates.push_back(tasks / 10.0 / (end - last));
  return run;
}

}  // namespace

void measure_replay() {
  const Path log{ROTA_SOURCE_DIR "/../shared/traces/RICC.swf.gz"};
  if (!std::filesystem::exists(log)) {
    fmt::print("Skipped: the RICC log of the Parallel Workloads Archive is not at {}\n",
               log.string());
    return;
  }
  const auto [gzip, replay] =
      in_turn(Shell{}, fmt::format("gzip -dc '{}'", log.string()),
              fmt::format("rota sim '{}' --preset easy --set queue-depth=all", log.string()), 7);
  fmt::print(
      "RICC under easy with queue-depth=all: {:.2f} s, {:.1f} x gzip -dc ({:.3f} s); in turn, "
      "median of 7\n",
      replay, replay / gzip, gzip);
}

void measure_array() {
  const Shell shell;
  // The instance has no worker, so the tasks wait and their running is not measured.
  const Instance instance{shell, "array", "--no-worker"};
  const auto one = instance.command() + " submit -- true";
  const auto array = fmt::format("{} submit --array 1-{} -- true", instance.command(), million);
  must(shell, one);
  const double before = resident_bytes(shell, instance);
  must(shell, array);
  const double added = resident_bytes(shell, instance) - before;
  const auto [single, many] = in_turn(shell, one, array, 41);
  fmt::print(
      "Submitting an array of {}: {:.1f} ms, {:.2f} x one job ({:.1f} ms); in turn, median of 41\n",
      million, 1e3 * many, many / single, 1e3 * single);
  fmt::print("The first such array added {:.2f} MB\n", added / megabyte);
}

void measure_deep_queue() {
  const Shell shell;
  must(
      shell,
      fmt::format(
          R"(seq {} | sed 's|.*|{{"command": ["./simulate", "--seed", "&", "--out", "results/&.dat"]}}|' >jobs.jsonl)",
          million));
  const Instance empty{shell, "empty", "--cpus 2"};
  std::optional<Instance> deep{std::in_place, shell, "deep", "--cpus 2"};
  const double before = resident_bytes(shell, *deep);
  const double submission =
      seconds_for(shell, deep->command() + " submit --hold --file jobs.jsonl >/dev/null");
  const auto bytes_each = [&](const char* field) {
    return (resident_bytes(shell, *deep, field) - before) / million;
  };
  fmt::print(
      "{} held jobs with different commands, submitted in {:.1f} s: {:.0f} bytes each ({:.0f} at "
      "the peak)\n",
      million, submission, bytes_each("VmRSS"), bytes_each("VmHWM"));
  must(shell, empty.command() + " submit --hold -- true");
  for (const auto& [on_empty, on_deep] : {std::pair{"status", "status"},
                                          {"why 1", "why 500000"},
                                          {"submit --hold -- true", "submit --hold -- true"}}) {
    const auto [little, much] =
        in_turn(shell, empty.command() + " " + on_empty, deep->command() + " " + on_deep, 41);
    fmt::print("  rota {:<24}{:>5.1f} ms, {:.2f} x an empty instance; in turn, median of 41\n",
               on_deep, 1e3 * much, much / little);
  }
  deep.reset();
  const auto start = os::wall_now();
  deep.emplace(shell, "deep", "--cpus 2");
  fmt::print("  A restart takes {:.1f} s, and leaves {:.0f} bytes each\n",
             in_seconds(os::wall_now() - start), bytes_each("VmRSS"));
}

void measure_restart() {
  const Shell shell;
  {
    const Instance empty{shell, "empty", "--no-worker"};
    const Instance old{shell, "old", "--no-worker"};
    auto emulator = shell.start("exec " + old.command() + " worker --emulate 20 --cpus 16");
    must(shell, fmt::format("seq {} | sed 's/^/true /' | {} submit --wait --commands - >/dev/null",
                            million, old.command()));
    if (status_field(shell, old, "completed") != million) throw Error("not every job has ended");
  }
  std::vector<double> empty;
  std::vector<double> old;
  for (int round = 0; round < 21; ++round) {
    for (const auto& [name, times] : {std::pair{"empty", &empty}, {"old", &old}}) {
      times->push_back(seconds_for(shell, fmt::format("exec rota --dir {} start --cpus 2", name)));
      must(shell, fmt::format("rota --dir {} stop", name));
    }
  }
  fmt::print(
      "rota start with {} ended jobs: {:.0f} ms, {:.2f} x with none ({:.0f} ms); in turn, median "
      "of 21\n",
      million, 1e3 * median_of(old), median_of(old) / median_of(empty), 1e3 * median_of(empty));
}

void measure_long_run() {
  constexpr int tasks = 500'000;
  constexpr int workers = 100;
  fmt::print("{} tasks through {} emulated workers of 16 CPUs, journal on, by tenths\n", tasks,
             workers);
  std::vector<double> ratios;
  for (int round = 0; round < 5; ++round) {
    const auto run = run_long(tasks, workers);
    std::string rates;
    std::string sizes;
    for (const auto rate : run.rates) rates += fmt::format("{:>7.0f}", rate);
    for (const auto bytes : run.bytes) sizes += fmt::format("{:>7.0f}", bytes / megabyte);
    fmt::print("  tasks/s{}\n  MB     {}\n", rates, sizes);
    ratios.push_back(run.rates.at(9) / run.rates.at(1));
  }
  fmt::print("The last tenth ran {:.2f} x as fast as the second; median of {} runs\n",
             median_of(ratios), ratios.size());
}

}  // namespace rota::test
