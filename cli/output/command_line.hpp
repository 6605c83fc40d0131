// Writes a task's command so that a shell can run it again.
#pragma once

#include "core/messages/requests.hpp"

namespace rota::cli {

/// Quotes the words as a shell would need them.
std::string command_text(const Words& command);

/// Returns the task's command with its placeholders replaced. A whole array keeps them.
std::vector<std::string> command_as_run(const TaskRow& task);

/// Returns that command as one line for a shell, with the variables and the folder that it needs.
/// `writes_result` says that the program is known to write to `$ROTA_RESULT`.
std::string pasteable_command(const TaskRow& task, bool writes_result);

}  // namespace rota::cli
