// The answer to `rota workers`.
#pragma once

#include "core/resource/slices.hpp"

namespace rota::resource {

/// Describes the admitted workers, in order of name.
WorkerList list_workers(const ListWorkers& request, const Sessions& sessions,
                        const Workers& workers, const Allocations& allocations,
                        const WorkerHealth& health, const Slices& slices, TimePoint now);

Load describe_load(const GetLoad& request, const Sessions& sessions, const Workers& workers,
                   const Allocations& allocations);

}  // namespace rota::resource
