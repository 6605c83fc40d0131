// Removes the variables that describe the job in which a submitter itself runs. A new job must not
// inherit them: an MPI library would join the wrong ranks, and a script would use another job's
// hosts or GPUs.
#pragma once

#include "core/model/job.hpp"

namespace rota::config {

/// Returns the environment without the variables of any scheduler's job or any launcher's rank,
/// Rota's included. The settings by which a scheduler's commands find their cluster stay.
Words without_job_variables(const Words& environment);

}  // namespace rota::config
