// Numerical libraries start a thread for each core of the machine, unless a variable says
// otherwise.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

/// The variables that hold libraries to that many threads, less those that the task's `environment`
/// already settles. `ROTA_THREADS` and `ROTA_THREAD_VARIABLES` record the number and the names.
std::vector<std::string> thread_variables(std::int64_t threads, std::string_view environment);

/// Whether `thread_variables` put this `NAME=VALUE` into the environment, and it is still
/// unchanged.
bool is_default_thread_variable(std::string_view variable, std::string_view environment);

}  // namespace rota
