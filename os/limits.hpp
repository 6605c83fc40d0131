// Reads and sets the limits that `ulimit` shows.
#pragma once

#include "core/model/job.hpp"

namespace rota::os {

SoftLimits own_soft_limits();
/// Sets each limit of this process, or as much of it as the hard limit allows. It allocates
/// nothing, so a child that shares its parent's memory may call it.
void set_soft_limits(const SoftLimits& limits);

}  // namespace rota::os
