// Files of many jobs. One bad line is an `InputError` that names it, and gives no job at all.
#pragma once

#include "config/job_options.hpp"
#include "config/source.hpp"

namespace rota {

/// A JSON object a line, whose keys are the long options and `command`. They override `defaults`.
std::vector<NewJob> read_job_file(Source source, const Options& defaults,
                                  const Submitter& submitter, Warnings& warnings);
/// A shell command a line. Blank lines and comments are skipped.
std::vector<NewJob> read_command_file(Source source, JobTemplate common, Warnings& warnings);

}  // namespace rota
