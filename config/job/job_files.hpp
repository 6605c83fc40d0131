// Reads files of many jobs. A single bad line throws an `InputError` that names it, so no job is
// submitted.
#pragma once

#include <functional>

#include "config/job/job_options.hpp"
#include "config/job/job_references.hpp"
#include "config/source.hpp"

namespace rota::config {

struct JobLine {
  std::optional<NewJob> job;       ///< This is unset for a sweep over no items.
  bool has_command = false;        ///< A job without a command sleeps for its run time.
  std::optional<Duration> submit;  ///< The job arrives this long after the file's start.
  std::optional<Duration> runtime;
  std::optional<std::string> at;  ///< This is the job's instance in the replay of a tree.
};

/// Calls `visit` with each line of a job file. A line is a JSON object whose keys are the long
/// options, `command`, `ref`, `submit` and `runtime`, and in a replay `at`. Its options
/// override `defaults`. The line's place is added to an `InputError` that `visit` throws.
void for_each_job_line(Source source, JobFileUse use, const Options& defaults,
                       const Submitter& submitter, Warnings& warnings,
                       const std::function<void(JobLine&)>& visit);
/// Returns the jobs of such a file, ready to be submitted.
std::vector<NewJob> read_job_file(Source source, const Options& defaults,
                                  const Submitter& submitter, Warnings& warnings);
/// Makes a job of each line, which is a shell command. Blank lines and comments are skipped.
std::vector<NewJob> read_command_file(Source source, JobTemplate common, Warnings& warnings);

}  // namespace rota::config
