#pragma once

#include <string>
#include <vector>

namespace rota::terminal {

/// Runs the command on a new pseudo-terminal, which it joins to this process's standard streams.
/// Returns the exit status that a shell would give.
int host(const std::vector<std::string>& command);

}  // namespace rota::terminal
