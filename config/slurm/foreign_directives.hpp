// Reads the directives for PBS and LSF, which Slurm's `sbatch` also understands.
#pragma once

#include "config/options.hpp"

namespace rota::config {

/// Returns the options of `sbatch` that the script's `#BSUB` lines stand for, or else those that
/// its `#PBS` lines stand for. Throws an `InputError` that names the line for an option with no
/// counterpart.
Options read_foreign_directives(const std::string& name, std::string_view script);

}  // namespace rota::config
