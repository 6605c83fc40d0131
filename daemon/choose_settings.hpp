// Turns `--preset`, `--config` and `--set` into checked settings. The checks load the plugin, which
// is why this code is not in `config/`.
#pragma once

#include "config/options.hpp"
#include "config/presets/presets.hpp"

namespace rota::daemon {

struct ChosenSettings {
  Choice choice;
  config::Resolved resolved;
  std::string
      description;  ///< This is the preset's description. It is empty if no preset was read.
};

/// Reads the presets that are installed with Rota.
config::Catalogue built_in_presets();

struct KnownPresets {
  config::Catalogue catalogue;
  config::Config config_file;  ///< This is what the `--config` file holds beside its presets.
};
/// Reads the built-in presets, the user's own, and those of `--config`, in that order.
KnownPresets read_presets(const config::Options& options);

/// Loads the choice's plugin, and checks the values against the plugin's parameters. Throws
/// `InputError`, also if a user's plugin crashes or hangs as it is loaded.
config::Resolved check_choice(const Choice& choice);

/// Chooses the settings, and prints any warning about them. `--set` overrides `--config`, which
/// overrides the preset.
///
/// If no preset is named, the `earlier` choice stays in force. If one is named, only the instance's
/// own settings, such as `worker-timeout`, are kept from `earlier`.
ChosenSettings choose_settings(const config::Options& options, std::optional<std::string> preset,
                               const std::optional<Choice>& earlier);

/// Returns a choice that gives exactly these settings.
Choice choice_of(const Settings& settings);

/// Returns the preset that applies without `--preset`: the one that `--config` names, or `easy`.
std::string implied_preset(const config::Options& options);

}  // namespace rota::daemon
