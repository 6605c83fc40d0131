#pragma once

#include "config/options.hpp"

namespace rota::config {

/// The job options for the rule that a job script of Snakemake's describes in its `properties`
/// line. Throws `InputError`.
Options options_of_snakemake_job(const std::string& name, std::string_view script);

}  // namespace rota::config
