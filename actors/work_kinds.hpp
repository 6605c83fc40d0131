// Says which part of the overhead an actor's time counts towards. A handler may count some of its
// time towards another part, as the policy does for its plugin's pass.
#pragma once

#include "core/messages/message.hpp"
#include "core/model/costs.hpp"

namespace rota::actors {

SerialUnit serial_unit_of(Role actor);
/// Returns the part for the time that the actor spends on this message.
Work work_of(Role actor, const Message& message);
/// Returns the part for the actor's `on_idle`, in which it sends its batches.
Work batch_work_of(Role actor);

}  // namespace rota::actors
