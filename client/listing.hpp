// Lists tasks a page at a time, with the reasons why they wait.
#pragma once

#include <map>

#include "client/client.hpp"

namespace rota::client {

using VisitTask = std::function<void(const TaskRow&)>;
using VisitExplained = std::function<void(const TaskRow&, const Explanation&)>;

/// A brief explanation leaves out the jobs in the way and the estimated start, which cost the most.
enum class Detail : bool { brief, full };

/// Returns the target that names all the tasks of one job.
inline Target whole_job(JobId job) { return {.first = job, .last = job}; }

/// Visits every task that the request selects. `request.most` is the size of a page.
void for_each_task(Client& client, const ListTasks& request, const VisitTask& visit);
/// Visits the same tasks, each with its explanation. The explanation's reason is `none` for a task
/// that does not wait.
void for_each_explained(Client& client, const ListTasks& request, Detail detail,
                        const VisitExplained& visit);
/// Returns the first `count` tasks that the request selects, or fewer if there are no more.
std::vector<TaskRow> first_tasks(Client& client, ListTasks request, std::size_t count);

/// Finds the host of a worker that a task's attempt names. It asks once, when it is first needed.
class WorkerHosts {
 public:
  /// If the worker has left, the best guess is its name.
  std::string host_of(Client& client, const std::string& worker);

 private:
  std::optional<std::map<std::string, std::string>> hosts_;
};

/// Asks how long the plugin expects tasks to run. It asks once for the tasks of one job.
class RunTimes {
 public:
  /// Returns nothing for a task that has ended, or if the plugin cannot tell.
  std::optional<Duration> of(Client& client, const TaskRow& task);

 private:
  std::optional<bool> is_offered_;
  JobId job_{};
  std::optional<Duration> run_time_;
};

}  // namespace rota::client
