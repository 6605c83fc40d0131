// These types serve a child whose policy actor runs on one of its workers.
//
// The actor holds nothing that must last. So it moves as it would recover: the child's scheduler
// begins a new epoch, with the actor in its new place.
#pragma once

#include <optional>
#include <string>

#include "core/model/ids.hpp"
#include "core/model/time.hpp"

namespace rota::inline messages {

/// Carries one envelope between a child's scheduler and the process of its policy actor. That
/// process dials the root's hub under a worker's address, which only its own worker is told.
struct PolicyMail {
  std::uint64_t sequence = 0;  ///< This counts from 1 in each direction. A gap ends the epoch.
  TimePoint sent{};            ///< This is by the scheduler's clock.
  std::string frame;           ///< It is empty in the first mail of the policy's process.
  std::string plugin;  ///< If the envelope names a user's plugin, this is the content of its file.
  ROTA_FIELDS(sequence, sent, frame, plugin)
};

/// Says why an epoch ends for the sake of the policy actor.
struct PolicyMove {
  WorkerId to{};  ///< This is the slice that is to run the actor, or 0 for the head.
  std::string worker_name;
  bool has_failed = false;         ///< The actor could not run on the worker that it leaves.
  std::optional<int> exit_status;  ///< This is set if the actor's process has ended by itself.
};

}  // namespace rota::inline messages
