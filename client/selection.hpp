// Turns what a user has typed to choose jobs into the jobs and tasks of an instance.
#pragma once

#include "client/client.hpp"
#include "config/id_patterns.hpp"

namespace rota::client {

/// Chooses what matches one of the ids, if there are any, and all the filters.
struct Selector {
  std::vector<config::IdPattern> ids;
  std::vector<std::string> names;  ///< These may have wildcards.
  std::vector<std::string> groups;
  std::vector<State> states;
  std::optional<Duration> since;  ///< The job was submitted at most this long ago.
  std::string text;               ///< Messages quote this.

  bool filters_jobs() const { return !names.empty() || !groups.empty() || since; }
  bool empty() const { return ids.empty() && states.empty() && !filters_jobs(); }
  /// Says whether the user has named each job, so that one which does not suit is a mistake.
  bool names_each_job() const;
};

/// Throws the `Error` for a selector that matches nothing.
[[noreturn]] void throw_no_match(const Selector& selector);

/// Returns the request that lists what the selector chooses. Throws `InputError` for an id that
/// names nothing.
ListTasks listing_of(Client& client, const Selector& selector);

/// Holds one job, and those of its tasks that a selector has chosen.
struct ChosenJob {
  TaskRow job;    ///< The row of a sweep is folded.
  TaskSet tasks;  ///< The selector's ids allow these. Its states have not narrowed them.

  Target target() const;
};

/// Returns the chosen jobs, each once. Unless `wanted` is empty, it leaves out those that have no
/// task in one of those states. Throws if the selector matches nothing even without `wanted`.
std::vector<ChosenJob> choose_jobs(Client& client, const Selector& selector,
                                   const std::vector<State>& wanted = {});

/// Returns a target for each chosen job, with just those tasks that are in the selector's states
/// at present. Throws if there are none.
std::vector<Target> choose_tasks(Client& client, const Selector& selector);

}  // namespace rota::client
