// The parts of the benchmark share these helpers.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "core/model/errors.hpp"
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

/// Runs an instance that has only emulated workers, and waits until all of them have joined.
class Emulated {
 public:
  Emulated(const Shell& shell, const std::string& name, int workers, int cpus,
           const std::string& program = "rota")
      : instance_(shell, name, "--no-worker", program),
        workers_(shell.start(
            fmt::format("exec {} worker --emulate {} --cpus {}", command(), workers, cpus))) {
    const auto have_joined = [&] {
      return number_after("\"workers\":", must(shell, command() + " status --json")) == workers;
    };
    if (!os::wait_until(have_joined, std::chrono::seconds{60}))
      throw Error("the emulated workers did not join");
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

}  // namespace rota::test
