// The files of one task, with its placeholders replaced.
#pragma once

#include "core/model/placeholders.hpp"

namespace rota::inline model {

/// Placeholders count in `--cwd`, but not in the name of the folder that it starts from.
std::string working_folder(const JobOptions& options, const TaskValues& values);

/// Each has an absolute path, and a name that `fault_in_name` has yet to judge.
std::vector<TaskFile> inputs_of(const JobOptions& options, const TaskValues& values);
std::vector<TaskFile> outputs_of(const JobOptions& options, const TaskValues& values);
/// Those of one task of a job.
std::vector<TaskFile> inputs_of(const Program& program, JobId job, Position position);

/// Whether the text has the `://` of a URL, which Rota would otherwise take for folders.
bool is_url(std::string_view text);
/// Why the option cannot take that URL, and what to do instead.
std::string url_refusal(std::string_view option, std::string_view url);
/// Empty if the name stays inside a sandbox.
std::string_view fault_in_name(std::string_view name);
/// Empty if those can all be put in one sandbox.
std::string fault_in_inputs(const std::vector<TaskFile>& inputs);

/// What the policy knows an input by. It says nothing of the content, and is only a hint.
using InputKey = std::uint64_t;
InputKey key_of_input(std::string_view path);

}  // namespace rota::inline model
