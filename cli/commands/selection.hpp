// Reads the ids and the states by which a command selects tasks.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::cli {

/// Each word is a list such as `12,13_7`. Throws `InputError`.
std::vector<Target> parse_targets(const std::vector<std::string>& lists);
/// Each word is a list such as `failed,timeout`. Throws `InputError`.
std::vector<State> parse_states(const std::vector<std::string>& lists);

}  // namespace rota::cli
