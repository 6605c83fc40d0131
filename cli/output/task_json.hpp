// These print tasks as JSON. json.hpp has the rules for all JSON output.
#pragma once

#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// `path` names the task's instance, and is left out if it is empty.
void print_json(const TaskRow& task, const std::string& path);
/// Prints the job's options and the task's attempts too.
void print_json_with_details(const TaskRow& task, std::optional<Duration> expected_run_time);
void print_json(const TaskRow& task, const Explanation& why);

}  // namespace rota::cli
