// Replaces `{}`, `{index}`, `{COLUMN}` and their kin. Replaced text is never read again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.hpp"

namespace rota::inline model {

/// What the placeholders stand for in one task.
struct TaskValues {
  JobRef id;                   ///< Without an index, the job is no sweep and braces are plain text.
  const Table* row = nullptr;  ///< The task's own row, if the sweep has a table.

  /// The line or the row; in a plain array, the index.
  std::string item() const;
  /// The value of `{name}`, or nothing if that is no placeholder.
  std::optional<std::string> look_up(std::string_view name) const;
};

/// Replaces the placeholders in an argument or a variable.
std::string expand(std::string_view text, const TaskValues& values);
/// Also replaces `%j`, `%A`, `%a` and `%%`.
std::string expand_path(std::string_view text, const TaskValues& values);
/// Like `expand_path`, for glob(3): only the wildcards of `text` itself stay wildcards.
std::string expand_pattern(std::string_view text, const TaskValues& values);
/// The pattern for glob(3) that matches only that text.
std::string escape_wildcards(std::string_view text);
/// `ROTA_COL_`, and the column's name as a shell can read it.
std::string column_variable(std::string column);
/// What stands between each pair of single braces, whether a placeholder or not.
std::vector<std::string_view> braced_names(std::string_view text);

}  // namespace rota::inline model
