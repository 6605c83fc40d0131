// The parameters that all plugins share, each declared once.
#pragma once

#include <rota/plugin.hpp>

#include "core/model/settings.hpp"

namespace rota::config {

using Parameter = plugin::Parameter;

/// All that apply with this plugin: those that it uses or declares, and Rota's own.
std::vector<Parameter> parameters_of(const plugin::Description& plugin);
/// Whether some plugin may use it.
bool is_shared_parameter(std::string_view name);
/// These belong to the instance, and are kept when the preset changes.
bool is_instance_setting(std::string_view name);

/// Throws `InputError`.
Value parse_value(const Parameter& parameter, std::string_view text);

}  // namespace rota::config
