#pragma once

#include <functional>
#include <string>

namespace rota::actors {

/// Writes one line to a process's log. Any thread may call it.
using Log = std::function<void(const std::string&)>;

/// Returns a log that writes to stderr, and begins each line with the time and the name.
Log log_as(const std::string& name);

}  // namespace rota::actors
