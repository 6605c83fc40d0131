#pragma once

#include <functional>
#include <string>

namespace rota::actors {

using Log = std::function<void(const std::string&)>;

/// Writes lines to the standard error, each with the time and the name.
Log log_as(const std::string& name);

}  // namespace rota::actors
