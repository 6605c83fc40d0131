// Numerical libraries start a thread for each core of the machine, unless a variable says
// otherwise. Rota sets those variables to the task's number of CPUs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rota::worker {

/// Sets the variables that limit libraries to a number of threads, except for those that the task's
/// environment already settles.
class ThreadDefaults {
 public:
  /// Says whether a variable of this name may settle a library's number of threads.
  static bool concerns(std::string_view name) {
    return name.ends_with("_THREADS") || name == "GOMAXPROCS";
  }
  /// Notes the name of a variable that the task has. The name must outlive this object.
  void note_variable(std::string_view name) {
    if (concerns(name)) stated_.push_back(name);
  }
  /// Appends the defaults. `ROTA_THREADS` and `ROTA_THREAD_VARIABLES` record their value and their
  /// names.
  void append_to(std::string& environment, std::int64_t threads) const;

 private:
  std::vector<std::string_view> stated_;
};

/// Returns whether `ThreadDefaults` put this `NAME=VALUE` into the environment, and nobody has
/// changed it since.
bool is_default_thread_variable(std::string_view variable, std::string_view environment);

}  // namespace rota::worker
