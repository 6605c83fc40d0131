#pragma once

#include "core/worker/environment.hpp"

namespace rota::worker {

/// Turns the description of a task's process into that of an interpreter and one call on it.
/// `variables` has those that differ from call to call.
void describe_call(const Launch& launch, Words variables, const Hardware& hardware,
                   const Welcome& instance, Spawn& spawn);

}  // namespace rota::worker
