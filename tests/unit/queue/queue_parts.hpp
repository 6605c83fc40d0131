#pragma once

#include "core/tree/tree.hpp"
#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {

/// Holds all that a part of `core/queue` stands on, for a root with one worker of 2 CPUs.
class QueueParts : public JobParts {
 protected:
  QueueParts() { add_worker({2_cpus}); }

  tree::Tree root{Site{},      table, commits,  workers,   attempts, dependants,
                  withdrawals, sizer, outcomes, readiness, numbers,  phase};
};

}  // namespace rota::test
