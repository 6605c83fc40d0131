// These messages change the preset. The policy tries the plugin, the journal stores the choice, and
// only then does anything change.
#pragma once

#include "core/messages/address.hpp"
#include "core/model/plugin_state.hpp"
#include "core/model/settings.hpp"

namespace rota::inline messages {

/// A client sends this, and the journal then stores it as a record.
struct UsePreset {
  Choice choice;
  Settings settings;
  ROTA_FIELDS(choice, settings)
};

/// The queue asks the policy to try a preset, and the policy sends the message back.
struct TryPreset {
  std::uint64_t number = 0;
  UsePreset request;
  std::string problem;  ///< If the plugin cannot be used, this says why.
  ROTA_FIELDS(number, request, problem)
};

/// The queue gives the policy and the resource actor the new settings.
struct ApplySettings {
  Settings settings;
  ROTA_FIELDS(settings)
};

/// The policy sends this to the queue whenever it has changed.
struct PolicyState {
  Settings settings;
  std::uint64_t refused = 0;  ///< This counts the impossible proposals of this plugin.
  std::string last_refusal;
  bool keeps_state = false;
  bool expects_run_times = false;
  std::string state_warning;  ///< This says what has gone wrong with the plugin's state.
  ROTA_FIELDS(settings, refused, last_refusal, keeps_state, expects_run_times, state_warning)
};

/// The policy sends this to the queue, and the journal then applies it as a record.
struct StateNews {
  enum class Kind : std::uint8_t {
    changed,
    set_aside,  ///< What is stored for `state.plugin` cannot be used.
    all_sent,   ///< This answers `SaveState`, and has no state.
  };
  Kind kind = Kind::changed;
  PluginState state;
  ROTA_FIELDS(kind, state)
};

/// A queue that is about to quit asks the policy for the plugin's latest state.
struct SaveState {
  ROTA_FIELDS()
};

}  // namespace rota::inline messages
