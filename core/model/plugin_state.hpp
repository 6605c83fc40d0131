// A plugin may keep state, which Rota stores through restarts and changes of preset.
#pragma once

#include <map>
#include <string>

#include "core/model/fields.hpp"

namespace rota::inline model {

struct PluginState {
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;

  std::string plugin;  ///< This is the plugin's name, or its path.
  std::string format;  ///< This is the plugin's own name for the layout of the bytes.
  std::string bytes;
  std::string problem;  ///< If the stored state cannot be read, this says why.

  /// Returns the name under which the plugin's state is stored. It suits a file.
  static std::string name_for(const std::string& plugin);

  ROTA_FIELDS(plugin, format, bytes, problem)
};

/// The keys are those of `PluginState::name_for`.
using PluginStates = std::map<std::string, PluginState>;

}  // namespace rota::inline model
