// Lays out tasks as the tables of `rota jobs`, `rota show` and `rota why`.
#pragma once

#include "cli/output/terminal.hpp"
#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// Returns the titles of the cells that `listing_row` returns.
std::vector<std::string> listing_header();
std::vector<TextTable::Cell> listing_row(const TaskRow& task, const Explanation& why);
/// Lists the task's options and its attempts.
TextTable details_table(const TaskRow& task, const Explanation& why,
                        std::optional<Duration> expected_run_time, bool writes_result);
/// Says why the task waits, or that it does not.
TextTable explanation_table(const TaskRow& task, const Explanation& why);

}  // namespace rota::cli
