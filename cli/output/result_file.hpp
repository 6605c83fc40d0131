// Reads what a task has written to `$ROTA_RESULT`.
#pragma once

#include "cli/output/json_parts.hpp"

namespace rota::cli {

struct TaskResult {
  Json object;          ///< It is null if the task wrote no file, or a bad one.
  std::string problem;  ///< This says what is wrong with a bad file.
};

TaskResult read_result(const TaskRow& task);

}  // namespace rota::cli
