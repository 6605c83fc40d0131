// Waits for jobs to end, and finds out what went wrong with them.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Says how a caller follows the progress of `await_end`.
struct Progress {
  Duration first_interval{};
  /// Later reports come this often, or less often if counting the tasks takes the instance long.
  Duration interval{};
  std::function<void(const Counts& tasks, const Status& status)> report;
};

/// Waits until all the targets' tasks have ended, and returns how many ended in each state.
Counts await_end(Client& client, const std::vector<Target>& targets, const Progress& progress);

/// Returns the jobs that are unfinished, or that have ended badly without the user being told.
/// Throws if the instance is a child that has ended with unfinished tasks.
std::vector<Target> outstanding_jobs(Client& client);

// The next two follow a result, which stands even if the instance has been stopped meanwhile. So
// they give up after a moment, and do not throw.

/// Returns the workers on which the targets' tasks kept failing. Each row has its `failures`.
std::vector<WorkerList::Row> failing_workers(Client& client, const std::vector<Target>& targets);
/// Records that the user knows how the targets ended, so that `outstanding_jobs` leaves them out.
void mark_reported(Client& client, const std::vector<Target>& targets);

}  // namespace rota::client
