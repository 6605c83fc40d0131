#include "cli/output/failures.hpp"

#include <fmt/format.h>

#include "cli/output/describe.hpp"
#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::cli {

std::string failure_heading(const client::FailureGroup& group) {
  const auto& task = group.example;
  if (group.tasks.size() == 1) return ending_text(task);
  const char* verb = task.state == State::timeout ? "timed out" : "failed";
  const auto subject = fmt::format("{} tasks {}", group.tasks.size(),
                                   task.state == State::cancelled ? "were cancelled" : verb);
  using enum client::FailureGroup::Likeness;
  if (group.likeness != same) {
    return fmt::format("{}{}, for example {}: {}", subject,
                       group.likeness == mixed ? " in several ways" : "", task.id.text(),
                       reason_text(task));
  }
  return subject + ": " +
         (task.broken_by ? "their " + broken_by_text(*task.broken_by) : reason_text(task));
}

std::string short_ids_text(const std::vector<JobRef>& tasks) {
  constexpr std::size_t most_runs = 10;
  std::vector<std::pair<JobId, std::vector<std::string>>> jobs;
  auto next = tasks.begin();
  for (std::size_t runs = 0; next != tasks.end() && runs < most_runs; ++runs) {
    const auto [job, index] = *next++;
    if (jobs.empty() || jobs.back().first != job) jobs.emplace_back().first = job;
    if (!index) continue;
    auto last = *index;
    for (; next != tasks.end() && *next == JobRef{job, last + 1}; ++next) ++last;
    jobs.back().second.push_back(last == *index ? std::to_string(last)
                                                : fmt::format("{}-{}", *index, last));
  }
  std::vector<std::string> ids;
  for (const auto& [job, runs] : jobs) {
    const auto indices = config::join(runs, ",");
    const bool is_one = indices.find_first_of(",-") == std::string::npos;
    ids.push_back(std::to_string(raw(job)) +
                  (runs.empty() ? "" : "_" + (is_one ? indices : "[" + indices + "]")));
  }
  return config::join(ids, ",") +
         (next == tasks.end() ? "" : fmt::format(" and {} more", tasks.end() - next));
}

std::vector<std::string> stderr_lines(const client::FailureGroup& group) {
  constexpr std::size_t longest_line = 300;
  if (group.last_lines.empty()) return {};
  const auto& task = group.example;
  const bool names_item = task.row && group.tasks.size() > 1;
  std::vector lines{fmt::format("the stderr of {}{} ends:", task.id.text(),
                                names_item ? " (" + in_quotes(task.row->item(0)) + ")" : "")};
  for (const auto& line : group.last_lines) lines.push_back("  | " + shortened(line, longest_line));
  return lines;
}

std::vector<std::string> failure_lines(const client::Failures& failures) {
  constexpr std::size_t most_groups = 8;
  std::vector<std::string> lines;
  std::vector<JobRef> others;
  for (std::size_t nth = 0; const auto& group : failures.groups) {
    if (++nth > most_groups) {
      others.insert(others.end(), group.tasks.begin(), group.tasks.end());
      continue;
    }
    lines.push_back(printable(failure_heading(group)) +
                    (group.tasks.size() > 1 ? " (" + short_ids_text(group.tasks) + ")" : ""));
    for (const auto& line : stderr_lines(group)) lines.push_back("  " + line);
  }
  if (!others.empty())
    lines.push_back(fmt::format("{} ended in other ways ({})", counted(std::ssize(others), "task"),
                                short_ids_text(others)));
  if (failures.has_more)
    lines.push_back(fmt::format("only the first {} tasks that did not complete are counted above",
                                client::Failures::most_examined));
  return lines;
}

}  // namespace rota::cli
