// From `--preset`, `--config` and `--set` to settings.
#pragma once

#include "cli/command_specs.hpp"
#include "config/presets/presets.hpp"

namespace rota::daemon {

struct Chosen {
  Choice choice;
  config::Resolved resolved;
  std::string description;
};

/// Precedence: `--set`, then `--config`, then the preset. Without a preset, `earlier` goes on; with
/// one, only the instance's own settings are kept from it. Prints any warning.
Chosen choose_settings(const config::Options& options, std::optional<std::string> preset,
                       const std::optional<Choice>& earlier);

/// A choice that gives those settings.
Choice choice_of(const Settings& settings);

/// The preset that `--config` names, or the default one.
std::string unnamed_preset(const config::Options& options);

int preset_list_command(const cli::Invocation& call);
int preset_show_command(const cli::Invocation& call);
int preset_use_command(const cli::Invocation& call);

}  // namespace rota::daemon
