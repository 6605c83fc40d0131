#pragma once

#include <list>

#include "actors/journal/committer.hpp"
#include "os/process.hpp"

namespace rota::actors {

/// Runs the commands of `--on-end`, on the scheduler's machine. The commit that ends a job also
/// notes that its command is due, so a crash does not lose the command.
/// Invariant: a command starts only once the removal of that note is durable, so it never starts
/// twice for one end.
class EndCommands {
 public:
  EndCommands(const os::Folder& folder, Store& store, Committer& committer)
      : folder_(folder), store_(store), committer_(committer) {}
  EndCommands(const EndCommands&) = delete;
  EndCommands& operator=(const EndCommands&) = delete;
  /// The commands that still run are left to finish.
  ~EndCommands();

  /// Notes that the job's command is due. It needs an open transaction.
  void add(JobId job, const JobCounts& tasks);
  /// Starts the commands that are due, and collects those that have ended. Call it between
  /// transactions. Returns when it must be called again.
  TimePoint advance(TimePoint now, Outbox& out);

 private:
  struct Running {
    JobId job{};
    os::Child process;
    TimePoint deadline{};
  };

  void start_due(TimePoint now, Outbox& out);
  void start(JobId id, const JobCounts& tasks, TimePoint now);
  /// Returns whether the command has ended.
  static bool tend(Running& command, TimePoint now, Outbox& out);

  const os::Folder& folder_;
  Store& store_;
  Committer& committer_;
  std::list<Running> running_;
  bool may_have_due_ = true;
  TimePoint next_try_ = TimePoint::min();
};

}  // namespace rota::actors
