// Describes a task in words, for tables and messages.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::cli {

/// Says how an attempt ended, such as `exit code 3` or `killed by signal 9 (Killed)`.
std::string result_text(const RecordedResult& result);
/// Returns a text such as `preempted by job 12`.
std::string interruption_text(const Interruption& why);
/// Says why the task is in its state. It is empty if there is nothing to add to the state.
std::string reason_text(const TaskRow& task);
/// Reports a task that did not complete, such as `task 12_7 (a.txt) failed: exit code 3`.
std::string ending_text(const TaskRow& task);
/// Returns a text such as `dependency 12_7 failed`.
std::string broken_by_text(const BrokenBy& cause);

/// Returns a text such as `cancelled 3 tasks`.
std::string change_text(Verb verb, std::int64_t count);

/// Returns the row's id, which for a whole array is such as `12_[1-500]`. Every command takes it.
std::string listed_id_text(const TaskRow& task);

/// Cuts the text to at most `longest` bytes, and never within a UTF-8 character.
std::string shortened(const std::string& text, std::size_t longest);

/// Returns the folder in which the job runs.
std::string folder_text(const JobOptions& options);
/// Returns a text such as `after-ok 12` for each dependency.
std::vector<std::string> dependencies_text(const JobOptions& options);
/// Returns the inputs as `--stage-in` took them.
std::vector<std::string> stage_in_text(const JobOptions& options);
/// Returns the outputs as `--stage-out` took them.
std::vector<std::string> stage_out_text(const JobOptions& options);
/// Returns the category within which the job learns its size. It is empty if the job has none.
std::string category_of(const TaskRow& task);

}  // namespace rota::cli
