// Files of many jobs. One bad line is an `InputError` that names it, and gives no job at all.
#pragma once

#include <functional>

#include "config/job/job_options.hpp"
#include "config/job/job_references.hpp"
#include "config/source.hpp"

namespace rota::config {

struct JobLine {
  std::optional<NewJob> job;  ///< Nothing for a sweep over no items.
  bool has_command = false;   ///< Without one, the job sleeps for its run time.
  std::optional<Duration> submit;
  std::optional<Duration> runtime;
};

/// A JSON object a line, whose keys are the long options, `command`, `ref`, `submit` and `runtime`.
/// They override `defaults`. An `InputError` from `visit` is given the line's place.
void for_each_job_line(Source source, JobFileUse use, const Options& defaults,
                       const Submitter& submitter, Warnings& warnings,
                       const std::function<void(JobLine&)>& visit);
/// Those jobs, to be submitted.
std::vector<NewJob> read_job_file(Source source, const Options& defaults,
                                  const Submitter& submitter, Warnings& warnings);
/// A shell command a line. Blank lines and comments are skipped.
std::vector<NewJob> read_command_file(Source source, JobTemplate common, Warnings& warnings);

}  // namespace rota::config
