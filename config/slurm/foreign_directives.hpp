// The lines for PBS and LSF that Slurm's `sbatch` also reads.
#pragma once

#include "config/options.hpp"

namespace rota::config {

/// The options of `sbatch` that the script's `#BSUB` lines stand for, or else its `#PBS` lines.
/// Throws `InputError`, which names the line, for what has no counterpart.
Options read_foreign_directives(const std::string& name, std::string_view script);

}  // namespace rota::config
