// Works out which jobs the dependencies in a job file refer to.
#pragma once

#include <map>

#include "core/model/job.hpp"

namespace rota::config {

/// Says whether a job file is submitted to an instance or replayed by `rota sim`.
enum class JobFileUse : std::uint8_t { live, replay };

/// Remembers the lines of a job file so far, and the names that `"ref"` has given them.
class JobReferences {
 public:
  explicit JobReferences(JobFileUse use) : use_(use) {}

  /// Adds one entry of a dependency list to the job's options. The entry is a line's name, a task
  /// of a named line such as `prep_7`, a job of the instance such as `job:12`, or a bare number.
  /// Throws `InputError`.
  void resolve(After kind, std::string_view text, JobOptions& job) const;
  /// Records the next line. `is_a_job` is false for a sweep over no items.
  void add_line(const std::optional<std::string>& ref, Shared<JobOptions> options, bool is_a_job);

 private:
  struct Line {
    Shared<JobOptions> options;
    /// The file's jobs are numbered from 1. This is 0 if the line gave no job.
    std::size_t job_number = 0;
  };

  void resolve_number(After kind, std::string_view text, JobOptions& job) const;
  /// Makes the job wait for the line at `position`. Messages quote `text`.
  void depend_on(std::size_t position, Dependency dependency, std::string_view text,
                 JobOptions& job) const;

  JobFileUse use_;
  std::vector<Line> lines_;
  std::size_t jobs_ = 0;
  /// This maps each name to the position of its line. Positions count from 1.
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace rota::config
