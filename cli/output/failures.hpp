// Describes groups of failed tasks, for `rota wait`, `rota show` and the report.
#pragma once

#include "client/failures.hpp"

namespace rota::cli {

/// Returns a text such as `3 tasks failed: exit code 1`.
std::string failure_heading(const client::FailureGroup& group);

/// Returns a text such as `12_[3,7-9] and 20 more`. Every command takes the ids in it.
std::string short_ids_text(const std::vector<JobRef>& tasks);

/// Returns the end of the example's stderr, indented below a line that names that task. It is empty
/// if the task printed nothing there.
std::vector<std::string> stderr_lines(const client::FailureGroup& group);

/// Returns all that is to be said of the first few groups.
std::vector<std::string> failure_lines(const client::Failures& failures);

}  // namespace rota::cli
