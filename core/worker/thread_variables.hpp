// Numerical libraries start a thread for each core of the machine, unless a variable says
// otherwise.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rota::worker {

/// The variables that hold libraries to a number of threads, less those that a task's environment
/// already settles.
class ThreadDefaults {
 public:
  /// Takes the name of each variable that the task has. The name must outlive this.
  void notice(std::string_view name) {
    if (name.ends_with("_THREADS") || name == "GOMAXPROCS") stated_.push_back(name);
  }
  /// `ROTA_THREADS` and `ROTA_THREAD_VARIABLES` record the number and the names.
  void append_to(std::string& environment, std::int64_t threads) const;

 private:
  std::vector<std::string_view> stated_;
};

/// Whether `ThreadDefaults` put this `NAME=VALUE` into the environment, and it is still
/// unchanged.
bool is_default_thread_variable(std::string_view variable, std::string_view environment);

}  // namespace rota::worker
