#pragma once

#include "core/jobs/commits.hpp"
#include "core/tree/tree.hpp"

namespace rota::queue {

/// Carries out one page of `rota purge`, for which the journal has listed the ended jobs in
/// `lookup`. It spares those that are still needed, and answers once the purge is durable.
void purge_jobs(const Lookup& lookup, const Purge& request, const tree::Tree& tree,
                jobs::JobTable& jobs, jobs::Commits& commits);

}  // namespace rota::queue
