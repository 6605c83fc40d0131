// Reads the job options of the group Place. Each function throws `InputError` for a bad value, and
// `what` names the option in that message.
#pragma once

#include <string_view>

#include "config/options.hpp"
#include "core/model/rules.hpp"

namespace rota::config {

std::string parse_taint(std::string_view what, std::string_view text);
/// Reads `--require`, `--prefer`, `--tolerate`, `--tag`, `--with` and `--apart`.
SharedRules parse_rules(const Options& options);

}  // namespace rota::config
