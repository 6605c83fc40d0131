#pragma once

#include "core/policy/holdings.hpp"

namespace rota {

/// What a task gets of the amounts that its request leaves to be guessed: its share of each worker,
/// cut to what is free there and not reserved, but never less than the request has.
Footprint share_on(const Slot& slot, const Request& request, const Timeline& timeline,
                   const Holdings& holdings, std::int64_t disk_share_milli);

}  // namespace rota
