#pragma once

#include <string_view>

#include "core/messages/message.hpp"

namespace rota::inline messages {

/// Why the scheduler must drop what a client or a worker has sent it; empty if it need not. Its
/// actors trust each other's messages, so those must not come from anybody else.
std::string_view fault_in(const Envelope& envelope);

bool is_sound(const PortionNews& news);

}  // namespace rota::inline messages
