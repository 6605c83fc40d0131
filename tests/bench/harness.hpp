// What the measurements share.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "core/model/errors.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {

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

/// An instance for as long as this lives.
class Instance {
 public:
  Instance(const Shell& shell, const std::string& name, const std::string& options)
      : shell_(shell), command_("rota --dir " + name) {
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

void measure_throughput();
void measure_idleness();
void measure_replay();
void measure_array();
void measure_deep_queue();
void measure_long_run();
void measure_restart();

}  // namespace rota::test
