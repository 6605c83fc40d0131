#pragma once

#include <fmt/core.h>

#include "config/slurm/batch_job.hpp"

namespace rota::config {

/// Builds the environment of a batch job: Slurm's own variables, followed by those that `--export`
/// passes on.
class BatchEnvironment {
 public:
  BatchEnvironment(const Options& options, const BatchContext& context)
      : options_(options), context_(context) {}

  /// Sets the variable whose name is `SLURM_` followed by `name`.
  template <class Value>
  void set(std::string_view name, const Value& value) {
    add(fmt::format("SLURM_{}={}", name, value));
  }
  /// Defines a bash function for each stand-in for Slurm's commands. The profile of a login shell
  /// may reset the PATH, but it leaves the functions that bash finds in its environment.
  void add_stand_in_functions();
  /// Adds the variables that every job has, and returns the whole environment.
  Words finish(const std::string& job_name);

 private:
  void add(std::string_view variable) { variables_.append(variable).push_back('\0'); }
  /// Returns the submitter's variables that `--export` chooses, and those that a login would give.
  Words exported() const;

  const Options& options_;
  const BatchContext& context_;
  Words variables_;
};

}  // namespace rota::config
