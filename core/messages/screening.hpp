#pragma once

#include <string_view>

#include "core/messages/message.hpp"

namespace rota::inline messages {

/// Returns why the scheduler must drop what a client, a worker or a child has sent it. The text is
/// empty if the message may pass. The scheduler's actors trust each other's messages, so nobody
/// else may send those.
std::string_view fault_in(const Envelope& envelope);

bool is_sound(const PortionNews& news);

}  // namespace rota::inline messages
