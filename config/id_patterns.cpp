#include "config/id_patterns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/slurm/ids.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/targets.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

[[noreturn]] void refuse_id(std::string_view text) {
  throw InputError(in_quotes(text) +
                   " is not a job id: write 12, or 12_7 for one task of an array, or 12_[1-5,9], "
                   "3-7 or last");
}

/// Reads what follows the underscore.
void read_tasks_of_id(std::string_view tasks, IdPattern& id) {
  if (tasks == "*") return;
  if (!tasks.starts_with('[') || !tasks.ends_with(']')) {
    const auto index = whole_number(tasks).value_or(-1);
    if (index < 0 || index > INT32_MAX) refuse_id(id.text);
    id.index = static_cast<std::uint32_t>(index);
    return;
  }
  // `squeue` ends a list with the array's limit, such as `%8`.
  const auto parts = split(tasks.substr(1, tasks.size() - 2), '%');
  if (parts.size() > 2 || (parts.size() == 2 && !whole_number(parts[1]))) refuse_id(id.text);
  for (const auto part : split(parts[0], ','))
    id.brackets.push_back(parse_array(in_quotes(id.text) + ":", part).indices.runs.at(0));
}

IdPattern parse_id_pattern(std::string_view text) {
  IdPattern id{.text = std::string{text}};
  const auto underscore = text.find('_');
  const auto jobs = split(text.substr(0, underscore), '-');
  const auto first = whole_number(jobs.front());
  const auto last = whole_number(jobs.back());
  id.is_last = jobs.size() == 1 && jobs[0] == "last";
  const std::size_t most_numbers = underscore == std::string_view::npos ? 2 : 1;
  if (!id.is_last && (!first || !last || jobs.size() > most_numbers)) refuse_id(text);
  if (first > last)
    throw InputError(fmt::format("{} counts down: write {}-{}", in_quotes(text), jobs[1], jobs[0]));
  id.first = JobId{static_cast<std::uint64_t>(first.value_or(0))};
  id.last = JobId{static_cast<std::uint64_t>(last.value_or(0))};
  if (!id.is_last && jobs.size() == 1) {
    // A task of `sbatch --array` has a number of its own in `SLURM_JOB_ID`.
    const auto named = parse_slurm_id(jobs[0]);
    id.first = id.last = named.job;
    id.index = named.index;
  }
  if (underscore == std::string_view::npos) return id;
  if (id.index) refuse_id(text);
  read_tasks_of_id(text.substr(underscore + 1), id);
  return id;
}

/// Returns those tasks of a run of a job's indices that are in the wanted run too.
TaskSet tasks_in_both(const Indices::Run& own, const Indices::Run& wanted) {
  const std::uint64_t low = std::max(own.first, wanted.first);
  const std::uint64_t high = std::min(own.last(), wanted.last());
  if (low > high) return {};
  const auto begin = static_cast<Position>((low - own.first + own.step - 1) / own.step);
  const auto end = static_cast<Position>((high - own.first) / own.step + 1);
  if (wanted.step == 1) return {own.position + begin, own.position + end};
  TaskSet tasks;
  for (auto nth = begin; nth < end; ++nth) {
    if ((own.first + nth * own.step - wanted.first) % wanted.step == 0)
      tasks.insert(own.position + nth);
  }
  return tasks;
}

}  // namespace

std::vector<IdPattern> parse_id_patterns(const std::vector<std::string>& lists) {
  constexpr std::string_view separators = ", \t\r\n";
  std::vector<IdPattern> ids;
  for (const std::string_view list : lists) {
    auto start = list.find_first_not_of(separators);
    if (start == std::string_view::npos) refuse_id(list);
    while (start != std::string_view::npos) {
      auto end = list.find_first_of(separators, start);
      if (list.substr(start, end - start).find('[') != std::string_view::npos)
        end = list.find_first_of(separators, list.find(']', start));
      ids.push_back(parse_id_pattern(list.substr(start, end - start)));
      start = list.find_first_not_of(separators, end);
    }
  }
  return ids;
}

TaskSet tasks_in_brackets(const std::vector<Indices::Run>& brackets, JobId job,
                          const Indices& indices) {
  TaskSet all;
  for (const auto& wanted : brackets) {
    TaskSet tasks;
    auto own = std::ranges::lower_bound(indices.runs, wanted.first, {}, &Indices::Run::last);
    for (; own != indices.runs.end() && own->first <= wanted.last(); ++own)
      tasks += tasks_in_both(*own, wanted);
    if (tasks.empty()) throw InputError(no_such_task({job, wanted.first}, indices));
    all += tasks;
  }
  return all;
}

}  // namespace rota::config
