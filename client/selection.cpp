#include "client/selection.hpp"

#include <algorithm>
#include <set>

#include "client/listing.hpp"
#include "client/submit.hpp"
#include "client/task_rows.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"

namespace rota::client {
namespace {

/// `last` is the newest job that this user has submitted, of those with the wanted name and group.
JobId find_last_job(Client& client, const Selector& selector) {
  const auto submitter = selector.groups.empty() ? default_group(client.destination()) : "";
  const auto newest = first_tasks(client,
                                  {.fold = true,
                                   .portions = false,
                                   .name_patterns = selector.names,
                                   .groups = selector.groups,
                                   .submitter = submitter,
                                   .newest_first = true},
                                  1);
  if (!newest.empty()) return newest[0].id.job;
  if (selector.filters_jobs()) throw_no_match(selector);
  throw Error("`last` matches no job: " + printable(submitter) + " has submitted none here");
}

Target target_of_id(Client& client, const config::IdPattern& id, JobId last_job) {
  Target target{id.is_last ? last_job : id.first, id.is_last ? last_job : id.last, id.index};
  const bool is_range = target.first != target.last;
  if (!is_range && id.brackets.empty()) return target;
  if (is_range) target.first = std::max(target.first, JobId{1});
  const auto jobs = first_tasks(client, {.targets = {target}, .fold = true}, 1);
  if (jobs.empty()) throw InputError("no job has an id in " + id.text);
  if (is_range) return target;
  const auto& indices = jobs[0].options->indices;
  auto tasks = config::tasks_in_brackets(id.brackets, target.first, indices);
  if (tasks.size() < indices.tasks()) target.positions = std::move(tasks);
  return target;
}

/// Says which tasks of each job a list of targets names.
class NamedTasks {
 public:
  explicit NamedTasks(const std::vector<Target>& targets) : are_all_named_(targets.empty()) {
    for (const auto& target : targets) {
      if (target.first == target.last) {
        by_job_[target.first].push_back(target);
      } else {
        ranges_.push_back(target);
      }
    }
  }

  TaskSet of(JobId job, const Indices& indices) const {
    const auto has_job = [&](const Target& range) {
      return range.first <= job && job <= range.last;
    };
    if (are_all_named_ || std::ranges::any_of(ranges_, has_job)) return {0, indices.tasks()};
    TaskSet all;
    for (const auto& target : by_job_.at(job)) {
      const auto tasks = target.tasks(indices);
      if (!tasks) throw InputError(no_such_task({job, target.index}, indices));
      all += *tasks;
    }
    return all;
  }

 private:
  bool are_all_named_;
  std::map<JobId, std::vector<Target>> by_job_;
  std::vector<Target> ranges_;
};

/// Returns the states that both lists allow. An empty list allows every state.
std::vector<State> states_in_both(const std::vector<State>& one, const std::vector<State>& other) {
  std::vector<State> both;
  std::ranges::copy_if(all_states, std::back_inserter(both), [&](State state) {
    return (one.empty() || std::ranges::count(one, state) > 0) &&
           (other.empty() || std::ranges::count(other, state) > 0);
  });
  return both;
}

}  // namespace

bool Selector::names_each_job() const {
  return !ids.empty() && !filters_jobs() &&
         std::ranges::all_of(ids, [](const auto& id) { return id.first == id.last; });
}

void throw_no_match(const Selector& selector) {
  const bool is_of_tasks = !selector.ids.empty() && !selector.states.empty();
  throw Error(std::string{is_of_tasks ? "no task matches " : "no job matches "} + selector.text);
}

ListTasks listing_of(Client& client, const Selector& selector) {
  ListTasks request{
      .states = selector.states, .name_patterns = selector.names, .groups = selector.groups};
  if (selector.since) request.submitted_since = os::wall_now() - *selector.since;
  const bool wants_last = std::ranges::any_of(selector.ids, &config::IdPattern::is_last);
  const auto last_job = wants_last ? find_last_job(client, selector) : JobId{};
  for (const auto& id : selector.ids) request.targets.push_back(target_of_id(client, id, last_job));
  return request;
}

Target ChosenJob::target() const {
  auto all = whole_job(job.id.job);
  if (tasks.size() < job.options->indices.tasks()) all.positions = tasks;
  return all;
}

std::vector<ChosenJob> choose_jobs(Client& client, const Selector& selector,
                                   const std::vector<State>& wanted) {
  auto matching = listing_of(client, selector);
  const NamedTasks named{matching.targets};
  for (auto& target : matching.targets) target = {.first = target.first, .last = target.last};
  const auto repeats = std::ranges::unique(matching.targets, {}, [](const Target& target) {
    return std::pair{target.first, target.last};
  });
  matching.targets.erase(repeats.begin(), repeats.end());
  matching.fold = true;
  // A portion belongs to a job of the parent, and is changed through that.
  matching.portions = selector.names_each_job();

  auto request = matching;
  request.states = states_in_both(selector.states, wanted);
  std::vector<ChosenJob> chosen;
  std::set<JobId> seen;
  if (!request.states.empty()) {
    for_each_task(client, request, [&](const TaskRow& job) {
      if (seen.insert(job.id.job).second)
        chosen.push_back({job, named.of(job.id.job, job.options->indices)});
    });
  }
  if (chosen.empty() && !selector.empty() && first_tasks(client, matching, 1).empty())
    throw_no_match(selector);
  return chosen;
}

std::vector<Target> choose_tasks(Client& client, const Selector& selector) {
  if (selector.names_each_job() && selector.states.empty())
    return listing_of(client, selector).targets;
  std::vector<Target> targets;
  for (auto& chosen : choose_jobs(client, selector)) {
    if (!selector.states.empty() && chosen.job.folded) {
      const ListTasks request{
          .targets = {chosen.target()}, .states = selector.states, .joins_unstarted = true};
      chosen.tasks = {};
      for_each_task(client, request, [&](const TaskRow& task) {
        const auto position = position_of(task);
        chosen.tasks.insert({position, position + task.followers + 1});
      });
    }
    if (!chosen.tasks.empty()) targets.push_back(chosen.target());
  }
  if (targets.empty()) throw_no_match(selector);
  return targets;
}

}  // namespace rota::client
