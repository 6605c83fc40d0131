#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/messages/message.hpp"

namespace rota::actors {

/// A child's scheduler that has been started. Destroying the object ends it.
class SchedulerProcess {
 public:
  struct Exit {
    int status = 0;
    std::string last_words;  ///< This is the last line of the child's log.
  };

  SchedulerProcess() = default;
  SchedulerProcess(const SchedulerProcess&) = delete;
  SchedulerProcess& operator=(const SchedulerProcess&) = delete;
  virtual ~SchedulerProcess() = default;

  /// Returns nothing while the process runs.
  virtual std::optional<Exit> poll() = 0;
  /// Has the process close its files and exit, which leaves its tasks as they are.
  virtual void let_go() = 0;
  virtual void kill() = 0;
};

/// Starts the scheduler of a child, or throws.
using StartScheduler = std::function<std::unique_ptr<SchedulerProcess>(const ChildRow&)>;

/// Keeps a scheduler running for each child that the queue wants one for. It starts one again that
/// has crashed or hangs, and tells the queue of one that has stopped or cannot run.
/// Invariant: at most one scheduler runs for each job, and for each name of a lasting child.
class Schedulers {
 public:
  explicit Schedulers(StartScheduler start) : start_(std::move(start)) {}
  Schedulers(const Schedulers&) = delete;
  Schedulers& operator=(const Schedulers&) = delete;
  ~Schedulers();

  /// Notes which processes have exited, and returns their children.
  std::vector<JobId> collect_exits(TimePoint now, Outbox& out);
  /// Starts and lets go of schedulers, so that they match the rows.
  void match(const std::map<JobId, ChildRow>& rows, TimePoint now, Outbox& out);
  void on_connected(JobId child, TimePoint now);
  /// Notes that a scheduler has told its status. `timeout` is its `worker-timeout`.
  void on_answered(JobId child, Duration timeout, TimePoint now);
  /// Kills the schedulers that have been silent for their timeout, and returns those from which a
  /// sign of life is due. It counts its own calls, so a suspended machine is not taken for a hang.
  std::vector<JobId> watch(TimePoint now, Outbox& out);
  /// Returns when `match` or `watch` must be called again.
  TimePoint next_deadline() const;

  bool has_process(JobId child) const;
  /// Says whether the child's process is the one that the row calls for.
  bool is_wanted(const ChildRow& row) const;

 private:
  struct Entry {
    ChildRow row;
    std::unique_ptr<SchedulerProcess> process;
    bool is_wanted = true;
    bool has_ended_for_good = false;
    bool has_answered = false;  ///< The present process has told its status.
    std::vector<TimePoint> recent_crashes;
    TimePoint start_at{};
    TimePoint check_at = never;
    Duration check_interval{};
    int unanswered_checks = 0;

    /// Sets by when the process must give its next sign of life.
    void expect_within(Duration timeout, TimePoint now);
  };

  /// Says whether another child of the same name still uses the queue that this one would resume.
  bool is_queue_taken(const ChildRow& row) const;
  void start(Entry& entry, TimePoint now, Outbox& out);
  static void on_exit(Entry& entry, const SchedulerProcess::Exit& exit, TimePoint now, Outbox& out);

  StartScheduler start_;
  std::map<JobId, Entry> entries_;
};

}  // namespace rota::actors
