// These functions work out the files of one task, with its placeholders replaced.
#pragma once

#include "core/model/placeholders.hpp"

namespace rota::inline model {

/// Returns the task's working folder. Placeholders count in `--cwd`, but not in the name of the
/// folder that it starts from.
std::string working_folder(const JobOptions& options, const TaskValues& values);

/// These return a task's files. Each file has an absolute path, and a name that `fault_in_name` has
/// yet to check.
std::vector<TaskFile> inputs_of(const JobOptions& options, const TaskValues& values);
std::vector<TaskFile> outputs_of(const JobOptions& options, const TaskValues& values);
std::vector<TaskFile> inputs_of(const Program& program, JobId job, Position position);

/// Says whether the text has the `://` of a URL, which Rota would otherwise take for folders.
bool is_url(std::string_view text);
/// Returns why the option cannot take that URL, and what to do instead.
std::string url_refusal(std::string_view option, std::string_view url);
/// Returns why the name would leave a sandbox. The text is empty if the name stays inside.
std::string_view fault_in_name(std::string_view name);
/// Returns why the inputs cannot all be put in one sandbox. The text is empty if they can.
std::string fault_in_inputs(const std::vector<TaskFile>& inputs);

/// The policy knows an input by this hash of its path. The hash says nothing of the content, so it
/// is only a hint.
using InputKey = std::uint64_t;
InputKey key_of_input(std::string_view path);

}  // namespace rota::inline model
