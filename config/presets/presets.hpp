// Reads presets, and works out the settings that follow from a preset and from the values that a
// user sets on top. Every mistake is an `InputError` that names its file and line.
#pragma once

#include <map>
#include <optional>

#include "config/presets/parameters.hpp"
#include "config/source.hpp"
#include "core/model/assert.hpp"

namespace rota::config {

struct Preset {
  std::string plugin;
  std::string extends;
  std::string description;
  std::string place;  ///< This is the `FILE:LINE` of the preset's table.
  Assignments values;
};

/// Holds what a `--config` file has beside its presets.
struct Config {
  std::optional<std::string> preset;
  Assignments values;
};

/// Holds the presets of several files.
class Catalogue {
 public:
  /// Adds the `[presets.NAME]` tables of a TOML file, which replace any presets of the same names.
  /// Returns the rest of the file.
  Config read(Source source);
  /// Returns the names in the order in which the files first gave them.
  const std::vector<std::string>& names() const { return names_; }
  /// Returns a preset that must be in the catalogue.
  const Preset& at(const std::string& name) const { return existing(presets_, name); }
  /// Returns the preset's plugin and values, together with those of the presets that it extends.
  Choice choose(const std::string& name) const;

 private:
  std::map<std::string, Preset> presets_;
  std::vector<std::string> names_;
};

/// Holds checked settings, and the parameters that they are values of.
struct Resolved {
  Settings settings;
  std::vector<Parameter> parameters;
  std::vector<std::string> warnings;
};

/// Checks the values against the plugin's parameters, and fills in the defaults.
Resolved resolve(const Choice& choice, const plugin::Description& plugin);

}  // namespace rota::config
