// To which part of the overhead an actor's handlers are booked. A handler may book some of its time
// otherwise, as the policy does for its plugin's pass.
#pragma once

#include "core/messages/message.hpp"
#include "core/model/costs.hpp"

namespace rota::actors {

Lane lane_of(Role actor);
Work work_of(Role actor, const Message& message);
/// For `on_idle`, in which an actor sends its batches.
Work batch_work_of(Role actor);

}  // namespace rota::actors
