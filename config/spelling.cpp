#include "config/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/model/text.hpp"

namespace rota::config {
namespace {

/// Counts the insertions, deletions, changes and swaps of neighbours that turn one text into the
/// other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  // Only the last three rows of the usual table of distances are kept.
  std::vector<std::size_t> older(to.size() + 1);
  auto old = older;
  auto row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] =
          std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> closest(std::string_view typed, const std::vector<std::string>& known) {
  constexpr std::size_t longest = 100;
  const auto lower = lower_case(typed.substr(0, longest));
  std::optional<std::string> best;
  // A name is near if it differs in at most a third of the letters, but in no more than three.
  std::size_t least = std::clamp<std::size_t>(lower.size() / 3, 1, 3) + 1;
  for (const auto& name : known) {
    const auto other = lower_case(std::string_view{name}.substr(0, longest));
    const bool one_begins_other = std::min(lower.size(), other.size()) >= 3 &&
                                  (other.starts_with(lower) || lower.starts_with(other));
    const auto distance = std::min(edit_distance(lower, other), one_begins_other ? 2 : longest);
    if (distance < least || (one_begins_other && !best)) {
      least = distance;
      best = name;
    }
  }
  return best;
}

std::string unknown_name(std::string_view kind, std::string_view typed,
                         const std::vector<std::string>& known) {
  constexpr std::size_t most_listed = 12;
  auto message = fmt::format("unknown {} {}", kind, in_quotes(typed));
  if (const auto near = closest(typed, known))
    return message + ": did you mean " + in_quotes(*near) + "?";
  if (known.empty() || known.size() > most_listed) return message;
  return message + ": choose from " + printable(join(known, ", "));
}

std::string no_such_child(const std::string& parent_path, const std::string& name,
                          const std::vector<std::string>& names) {
  const auto near = closest(name, names);
  return parent_path + " has no child " + in_quotes(name) + ": " +
         (near ? "did you mean " + *near + "?" : "`rota tree` lists them");
}

}  // namespace rota::config
