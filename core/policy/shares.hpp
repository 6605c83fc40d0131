// Sizes the tasks whose memory or disk is left to be guessed.
#pragma once

#include "core/policy/input_locations.hpp"

namespace rota::policy {

/// Returns what a task gets of the amounts that its request leaves to be guessed. That is its share
/// of each worker, cut to what is free there and not reserved, but never less than the request has.
Footprint share_on(const Slot& slot, const Request& request, const Timeline& timeline,
                   const InputLocations& locations, std::int64_t disk_share_milli);

}  // namespace rota::policy
