// Presets, and the settings that follow from one and from what a user sets on top.
// Every mistake is an `InputError` that names its file and line.
#pragma once

#include <map>
#include <optional>

#include "config/presets/parameters.hpp"
#include "config/source.hpp"

namespace rota::config {

struct Preset {
  std::string plugin;
  std::string extends;
  std::string description;
  std::string place;
  Assignments values;
};

/// What a `--config` file holds beside its presets.
struct Config {
  std::optional<std::string> preset;
  Assignments values;
};

class Catalogue {
 public:
  /// Adds a TOML file's `[presets.NAME]` tables, which replace any of the same name.
  Config read(Source source);
  const std::vector<std::string>& names() const { return names_; }
  const Preset& at(const std::string& name) const { return presets_.at(name); }
  Choice choose(const std::string& name) const;

 private:
  std::map<std::string, Preset> presets_;
  std::vector<std::string> names_;  ///< In the order of their files.
};

struct Resolved {
  Settings settings;
  std::vector<Parameter> parameters;
  std::vector<std::string> warnings;
};

/// Checks the values against what the plugin takes, and fills in the defaults.
Resolved resolve(const Choice& choice, const plugin::Description& plugin);

}  // namespace rota::config
