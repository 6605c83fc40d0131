#pragma once

#include "config/options.hpp"

namespace rota::config {

/// Returns the job options for the rule that one of Snakemake's job scripts describes in its
/// `properties` line. `name` is what messages call the script. Throws `InputError`.
Options options_of_snakemake_job(const std::string& name, std::string_view script);

}  // namespace rota::config
