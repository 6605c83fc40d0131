// These functions work out how long a worker may stay in a Slurm allocation.
#pragma once

#include <string_view>

#include "core/model/time.hpp"

namespace rota::actors {

/// Returns the part of an allocation's time that a worker uses. The worker leaves during the rest,
/// so that its tasks are stopped and requeued before Slurm kills them.
Duration usable_part(Duration time_left);
/// Parses the `%L` of `squeue`, such as `4:59`, `1-00:00:00` or `UNLIMITED`. Throws `Error`.
Duration parse_time_left(std::string_view text);
/// Returns `endless` outside an allocation. Throws `Error` if Slurm does not answer.
Duration time_left_in_slurm();

}  // namespace rota::actors
