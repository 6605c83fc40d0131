#pragma once

#include <queue>
#include <set>

#include "core/messages/message.hpp"
#include "core/sim/client.hpp"
#include "core/sim/schedule_writer.hpp"

namespace rota::sim {

/// Stands in for the workers in a replay. They take orders and report as real ones do, but run
/// nothing, and they write down the schedule.
/// Invariant: a task ends after its run time or at its limit, unless it is stopped before. It
/// then ends at once, and needs none of its grace.
class ReplayWorkers {
 public:
  /// Throws `InputError` if the workload has too many tasks.
  ReplayWorkers(const Workload& workload, const ReplayClient& client);

  /// Adds each worker's `Hello` to the mail.
  void greet(std::vector<Envelope>& mail) const;
  /// Throws `InputError` if a task would end too far in the future.
  void on_orders(WorkerId worker, const Orders& orders, TimePoint now);
  /// Returns when the next task ends, or `never`.
  TimePoint next_end();
  void end_due_tasks(TimePoint now);
  /// Adds to the mail the reports of the tasks that have ended since the last call.
  void report(std::vector<Envelope>& mail);

  Schedule& schedule() { return writer_.schedule(); }

 private:
  struct Worker {
    Sequence sent;
    std::vector<Report::Exit> unreported_exits;
  };
  /// This is the end of one rank of an attempt.
  struct End {
    TimePoint time{};
    AttemptId attempt{};
    std::uint32_t task = 0;    ///< This is an index in `Schedule::tasks`.
    std::uint32_t worker = 0;  ///< This is an index in `Workload::workers`.
    Outcome outcome = Outcome::exited;

    bool operator>(const End& other) const {
      return std::tie(time, attempt, worker) > std::tie(other.time, other.attempt, other.worker);
    }
  };
  using Rank = std::pair<AttemptId, std::uint32_t>;  ///< The second is as `End::worker`.
  struct Stoppable {
    std::uint32_t task = 0;
    bool is_first_rank = false;
  };

  void launch(WorkerId worker, const Launch& order, TimePoint now);
  void stop(WorkerId worker, AttemptId attempt, bool is_preempted, TimePoint now);
  void report_exit(const End& end);

  const Workload& workload_;
  const ReplayClient& client_;
  ScheduleWriter writer_;
  std::vector<Worker> workers_;
  std::vector<std::uint32_t> with_exits_;  ///< These workers have something to report.
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  /// These are the running ranks with `--fail-fast` or `--preemptible`. No other is ever stopped.
  std::map<Rank, Stoppable> stoppable_;
  /// These ranks have been stopped, and their planned ends are still in `ends_`.
  std::set<Rank> stopped_;
};

}  // namespace rota::sim
