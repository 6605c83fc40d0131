#pragma once

#include <queue>

#include "core/messages/message.hpp"
#include "core/sim/arrivals.hpp"

namespace rota::sim {

/// A replay's workers. They take orders and report as real ones do, and write down the schedule.
class StandIns {
 public:
  /// Throws `InputError` if the workload has too many tasks.
  StandIns(const Workload& workload, const Arrivals& arrivals);

  void greet(std::vector<Envelope>& mail) const;
  void obey(WorkerId worker, const Orders& orders, TimePoint now);
  TimePoint next_end();

  void end_tasks(TimePoint now);
  /// Of the tasks that have ended or been stopped since the last call.
  void report(std::vector<Envelope>& mail);

  Schedule& schedule() { return schedule_; }

 private:
  struct Worker {
    Sequence sent;
    std::vector<Report::Exit> exits;
  };
  struct End {
    TimePoint time{};
    AttemptId attempt{};
    std::uint32_t task = 0;  ///< Its place in the schedule.
    std::uint32_t worker = 0;
    Outcome outcome = Outcome::exited;

    bool operator>(const End& other) const {
      return std::tie(time, attempt, worker) > std::tie(other.time, other.attempt, other.worker);
    }
  };

  void record_start(std::uint32_t task, const Attempt& attempt);
  void end_task(const End& end);

  const Workload& workload_;
  const Arrivals& arrivals_;
  Schedule schedule_;
  std::vector<std::uint32_t> first_task_;  ///< Each job's, in the schedule.
  std::vector<Worker> workers_;
  std::vector<std::uint32_t> reporting_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  /// Only `--fail-fast` stops a task in a replay.
  std::map<AttemptId, std::pair<std::uint32_t, std::vector<Part>>> stoppable_;
};

}  // namespace rota::sim
