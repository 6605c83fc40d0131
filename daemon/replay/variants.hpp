// Turns `--preset`, `--set` and `--sweep` into the settings that are to be replayed.
#pragma once

#include "config/options.hpp"
#include "core/model/settings.hpp"

namespace rota::daemon {

/// A variant is a preset with one combination of the swept values.
struct Variant {
  Settings settings;
  std::string label;  ///< This is the preset's name, followed by the swept values.
  std::vector<std::string> assignments;  ///< These are all its `K=V` from `--set` and `--sweep`.
};

/// Returns the variants of each preset that `--preset` names, or else of each of `default_names`.
/// The name `all` stands for every preset. Under that name, and under `--sweep`, a value applies
/// only to the presets that have its parameter.
std::vector<Variant> choose_variants(const config::Options& options,
                                     const std::vector<std::string>& default_names);

}  // namespace rota::daemon
