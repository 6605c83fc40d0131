// What the profile in `deploy/snakemake` calls.
#pragma once

#include "cli/commands.hpp"

namespace rota {

int snakemake_submit_command(const Invocation& call);
int snakemake_status_command(const Invocation& call);

}  // namespace rota
