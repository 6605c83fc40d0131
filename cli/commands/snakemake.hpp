// What the profile in `deploy/snakemake` calls.
#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

int snakemake_submit_command(const Invocation& call);
int snakemake_status_command(const Invocation& call);

}  // namespace rota::cli
