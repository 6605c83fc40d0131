// The parts of the benchmark share these helpers.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <vector>

#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {

inline constexpr int rounds = 5;

inline std::string must(const Shell& shell, const std::string& script) {
  const auto result = shell.run(script);
  if (result.status != 0) throw Error(fmt::format("`{}` failed: {}", script, result.err));
  return result.out;
}

inline double seconds_for(const Shell& shell, const std::string& script) {
  const auto start = std::chrono::steady_clock::now();
  must(shell, script);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Returns the first number that follows the key in that text.
inline double number_after(const std::string& key, const std::string& text) {
  const auto place = text.find(key);
  if (place == std::string::npos) throw Error(fmt::format("there is no {} in: {}", key, text));
  return std::stod(text.substr(place + key.size(), 32));
}

/// Runs an instance for as long as the object lives.
class Instance {
 public:
  Instance(const Shell& shell, const std::string& name, const std::string& options,
           const std::string& program = "rota")
      : shell_(shell), command_(program + " --dir " + name) {
    must(shell, command_ + " start " + options);
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { shell_.start("exec " + command_ + " stop").wait(); }

  const std::string& command() const { return command_; }

 private:
  const Shell& shell_;
  std::string command_;
};

inline constexpr int million = 1'000'000;
inline constexpr double megabyte = 1e6;

inline double status_field(const Shell& shell, const Instance& instance, const std::string& name) {
  return number_after('"' + name + "\":", must(shell, instance.command() + " status --json"));
}

/// Returns the memory of the scheduler's process. `VmRSS` is what it holds now, and `VmHWM` is the
/// most that it has held.
inline double resident_bytes(const Shell& shell, const Instance& instance,
                             const std::string& field = "VmRSS") {
  const auto file = fmt::format("/proc/{:.0f}/status", status_field(shell, instance, "pid"));
  return 1024 * number_after(field + ":", os::try_read_file(file).value_or(""));
}

/// Returns the median times of two commands that take turns. The shell that runs them is not timed.
inline std::pair<double, double> in_turn(const Shell& shell, const std::string& first,
                                         const std::string& second, int turns) {
  std::istringstream times{must(shell, fmt::format(R"(set -e; for _ in {{1..{}}}; do
      a=$EPOCHREALTIME; {} >/dev/null; b=$EPOCHREALTIME; {} >/dev/null; echo $a $b $EPOCHREALTIME
    done | tr , .; exit ${{PIPESTATUS[0]}})",
                                                   turns, first, second))};
  std::vector<double> firsts;
  std::vector<double> seconds;
  for (double start = 0, middle = 0, end = 0; times >> start >> middle >> end;) {
    firsts.push_back(middle - start);
    seconds.push_back(end - middle);
  }
  return {median_of(firsts), median_of(seconds)};
}

inline void await_workers(const Shell& shell, const Instance& instance, int workers) {
  if (!os::wait_until([&] { return status_field(shell, instance, "workers") == workers; },
                      std::chrono::seconds{60}))
    throw Error("the workers did not join: " + shell.read("background.log"));
}

/// Runs an instance that has only emulated workers, and waits until all of them have joined.
class Emulated {
 public:
  Emulated(const Shell& shell, const std::string& name, int workers, int cpus,
           const std::string& program = "rota")
      : instance_(shell, name, "--no-worker", program),
        workers_(shell.start(
            fmt::format("exec {} worker --emulate {} --cpus {}", command(), workers, cpus))) {
    await_workers(shell, instance_, workers);
  }

  const std::string& command() const { return instance_.command(); }

 private:
  Instance instance_;
  os::Child workers_;
};

void measure_peers();
void measure_throughput();
void measure_emulated();
void measure_latency();
void measure_accounting();
void measure_prediction();
void measure_spread();
void measure_placement();
void measure_staging();
void measure_depth();
void measure_idleness();
void measure_replay();
void measure_array();
void measure_deep_queue();
void measure_long_run();
void measure_restart();
void measure_hyperqueue();
void measure_unlike_tasks();
void measure_mixed_replay();
void measure_churn();
void measure_polling();
void measure_why();
void measure_top();
void measure_purge();
void measure_scattered();
void measure_sweep_memory();
void measure_adaptive();
void measure_fair();
void measure_preemption();
void measure_python();

}  // namespace rota::test
