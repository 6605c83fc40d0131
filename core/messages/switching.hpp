// A change of preset: the policy tries the plugin, the journal keeps the choice, and only then does
// anything change.
#pragma once

#include "core/messages/address.hpp"
#include "core/model/settings.hpp"

namespace rota::inline messages {

/// From a client, and then a record of the journal. Answered with `Done`.
struct UsePreset {
  Choice choice;
  Settings settings;
  ROTA_FIELDS(choice, settings)
};

/// From the queue to the policy, which sends it back.
struct Trial {
  std::uint64_t number = 0;
  UsePreset request;
  std::string problem;  ///< Why the plugin cannot be used, if it cannot.
  ROTA_FIELDS(number, request, problem)
};

/// From the queue to the policy and the resource actor.
struct Retune {
  Settings settings;
  ROTA_FIELDS(settings)
};

/// From the policy to the queue, whenever it has changed.
struct PolicyState {
  Settings settings;
  std::uint64_t refused = 0;  ///< Impossible proposals of this plugin.
  std::string last_refusal;
  ROTA_FIELDS(settings, refused, last_refusal)
};

}  // namespace rota::inline messages
