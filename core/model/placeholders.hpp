// These functions replace placeholders such as `{}`, `{index}` and `{COLUMN}`. They never look for
// placeholders in text that they have put in.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.hpp"

namespace rota::inline model {

/// Holds what the placeholders stand for in one task.
struct TaskValues {
  JobRef id;  ///< Without an index, the job is no sweep and braces are plain text.
  /// This is the task's own row, if the sweep has a table.
  const Table* row = nullptr;

  /// Returns the task's line or row. In a plain array, it returns the index.
  std::string item() const;
  /// Returns the value of `{name}`, or nothing if that is no placeholder.
  std::optional<std::string> look_up(std::string_view name) const;
};

/// Replaces the placeholders in an argument or a variable.
std::string expand(std::string_view text, const TaskValues& values);
/// Does the same as `expand`, and also replaces `%j`, `%A`, `%a` and `%%`.
std::string expand_path(std::string_view text, const TaskValues& values);
/// Does the same as `expand_path`, for glob(3). Only the wildcards of `text` itself stay wildcards.
std::string expand_pattern(std::string_view text, const TaskValues& values);
/// Returns the pattern for glob(3) that matches only that text.
std::string escape_wildcards(std::string_view text);
/// Returns the name of a column's variable: `ROTA_COL_`, and the column's name as a shell can read
/// it.
std::string column_variable(std::string column);
/// Returns what stands between each pair of single braces, whether it is a placeholder or not.
std::vector<std::string_view> braced_names(std::string_view text);

}  // namespace rota::inline model
