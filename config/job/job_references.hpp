// What the dependencies of a job file's lines name.
#pragma once

#include <map>

#include "core/model/job.hpp"

namespace rota::config {

enum class JobFileUse : std::uint8_t { live, replay };

/// Knows the lines of a job file so far, and the names that `"ref"` has given them.
class JobReferences {
 public:
  explicit JobReferences(JobFileUse use) : use_(use) {}

  /// Adds what one entry of a dependency's list stands for to the job's options. That is a name, a
  /// task of one such as `prep_7`, `job:12`, or a bare number. Throws `InputError`.
  void resolve(After kind, std::string_view text, JobOptions& job) const;
  /// Takes note of the next line. `is_a_job` is false for a sweep over no items.
  void add_line(const std::optional<std::string>& ref, Shared<JobOptions> options, bool is_a_job);

 private:
  struct Line {
    Shared<JobOptions> options;
    std::size_t place = 0;  ///< Among the file's jobs, from 1. It is 0 if the line gave none.
  };

  void resolve_number(After kind, std::string_view text, JobOptions& job) const;
  void depend_on(std::size_t position, Dependency dependency, std::string_view text,
                 JobOptions& job) const;

  JobFileUse use_;
  std::vector<Line> lines_;
  std::size_t jobs_ = 0;
  std::map<std::string, std::size_t, std::less<>> positions_;  ///< By name, from 1.
};

}  // namespace rota::config
