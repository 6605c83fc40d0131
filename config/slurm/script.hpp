#pragma once

#include "config/slurm/flags.hpp"

namespace rota {

inline constexpr std::size_t largest_script_bytes = std::size_t{4} << 20U;

const SlurmFlags& sbatch_flags();

/// Throws `InputError` for a script that could not run. `name` is what messages call it.
void check_script(const std::string& name, std::string_view script);
/// The `#SBATCH` lines before the first command. Throws `InputError`, which names the line.
Options read_directives(const std::string& name, std::string_view script);

}  // namespace rota
