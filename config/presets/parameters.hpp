// Declares the parameters that do not belong to one plugin, and reads the value of any parameter.
#pragma once

#include <rota/plugin.hpp>

#include "core/model/settings.hpp"

namespace rota::config {

using Parameter = plugin::Parameter;

/// Returns all the parameters that apply with this plugin: those that it uses or declares, and
/// Rota's own.
std::vector<Parameter> parameters_of(const plugin::Description& plugin);
/// Says whether the parameter is one that plugins may list in `uses`.
bool is_shared_parameter(std::string_view name);
/// Says whether the parameter belongs to the instance, and so is kept when the preset changes.
bool is_instance_setting(std::string_view name);

/// Reads a value of the parameter's type, and checks its range. Throws `InputError`.
Value parse_value(const Parameter& parameter, std::string_view text);

}  // namespace rota::config
