// Reads the ids by which users name jobs and tasks on a command line.
#pragma once

#include "core/model/job.hpp"
#include "core/model/task_set.hpp"

namespace rota::config {

/// Is one id as it was typed: `12`, `12_7`, `12_[1-5,9]`, `3-7`, or `last` in place of a number.
struct IdPattern {
  std::string text;
  bool is_last = false;  ///< Only the instance knows which job that is.
  JobId first{};
  JobId last{};
  std::optional<std::uint32_t> index;
  std::vector<Indices::Run> brackets;
};

/// Each word is a list of ids, which commas or spaces separate. Throws `InputError`.
std::vector<IdPattern> parse_id_patterns(const std::vector<std::string>& lists);

/// Returns the tasks of that job whose indices are in the brackets. A range may pass over indices
/// that the job lacks, but it is an `InputError` if it has none of the job's.
TaskSet tasks_in_brackets(const std::vector<Indices::Run>& brackets, JobId job,
                          const Indices& indices);

}  // namespace rota::config
