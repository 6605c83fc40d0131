// The values of the Place options. `what` names the option in an `InputError`.
#pragma once

#include <string_view>

#include "config/options.hpp"
#include "core/model/rules.hpp"

namespace rota::config {

std::string parse_taint(std::string_view what, std::string_view text);
/// From `--require`, `--prefer`, `--tolerate`, `--tag`, `--with` and `--apart`.
SharedRules parse_rules(const Options& options);

}  // namespace rota::config
