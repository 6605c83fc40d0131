// A task in words, for tables and messages.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::cli {

/// The attempt that runs now or that ended the task; null for a task that waits or never ran.
const AttemptRow* current_attempt(const TaskRow& task);
const Result* final_result(const TaskRow& task);
/// That attempt's, or else the one that the next attempt will have.
const Request& request_of(const TaskRow& task);

/// For an array, the state that says most about it.
State state_of(const TaskRow& task);

/// `exit code 3`, `killed by signal 9 (Killed)`.
std::string result_text(const Result& result);
/// Why the task is in its state; empty if there is nothing to add.
std::string reason_text(const TaskRow& task);
/// `task 12_7 (a.txt) failed: exit code 3`.
std::string ending_text(const TaskRow& task);
/// The words as a shell would need them.
std::string command_text(const Words& command);
std::string folder_text(const JobOptions& options);
/// Such as `after-ok 12`.
std::vector<std::string> dependencies_text(const JobOptions& options);
/// As `--stage-in`, or else `--stage-out`, took them.
std::vector<std::string> staged_text(const JobOptions& options, bool inputs);
/// Empty for a job that has none.
std::string category_of(const TaskRow& task);

}  // namespace rota::cli
