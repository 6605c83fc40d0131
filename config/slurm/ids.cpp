#include "config/slurm/ids.hpp"

#include <algorithm>

#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "core/worker/as_slurm.hpp"

namespace rota::config {
namespace {

/// Adds the ids of one list. A comma inside brackets, as in `12_[1,3]`, does not end an id.
void add_slurm_ids(std::string_view list, std::vector<JobRef>& ids) {
  constexpr std::uint32_t most_named_tasks = 1'000'000;
  if (list.empty()) throw InputError("a job's id is empty");
  while (!list.empty()) {
    const auto open = list.find("_[");
    const auto close = open < list.find(',') ? list.find(']') : 0;
    const auto one = list.substr(0, list.find(',', close));
    list.remove_prefix(std::min(one.size() + 1, list.size()));
    if (close == 0 || !one.ends_with(']')) {
      ids.push_back(parse_slurm_id(one));
      continue;
    }
    const auto job = parse_slurm_id(std::string{one.substr(0, open)} + "_0").job;
    const auto indices = parse_array("an id", one.substr(open + 2, close - open - 2)).indices;
    if (indices.tasks() > most_named_tasks)
      throw InputError(in_quotes(one) + " names too many tasks: name the whole job");
    for (Position position = 0; position < indices.tasks(); ++position)
      ids.push_back({job, indices.index_at(position)});
  }
}

}  // namespace

std::string slurm_id_text(const JobRef& id) {
  return JobRef{.job = JobId{worker::slurm_number({.job = id.job})}, .index = id.index}.text();
}

JobRef parse_slurm_id(std::string_view text) {
  const auto typed = parse_job_ref(text.substr(0, text.size() - (text.ends_with("_*") ? 2 : 0)));
  const auto named = worker::job_with_slurm_number(raw(typed.job));
  if (!typed.index) return named;
  if (named.index)
    throw InputError(in_quotes(text) + " begins with the number of a task: write that alone, or " +
                     slurm_id_text({named.job, typed.index}));
  return {named.job, typed.index};
}

std::vector<JobRef> parse_slurm_ids(const std::vector<std::string>& lists) {
  std::vector<JobRef> named;
  for (const auto& list : lists) add_slurm_ids(list, named);
  // A whole job sorts before its tasks, which are then dropped.
  std::ranges::sort(named, {}, [](const JobRef& id) { return std::pair{id.job, id.index}; });
  std::vector<JobRef> ids;
  for (const auto& id : named) {
    if (ids.empty() || (ids.back() != id && ids.back() != JobRef{id.job, {}})) ids.push_back(id);
  }
  return ids;
}

}  // namespace rota::config
