#pragma once

#include <deque>
#include <map>

#include "core/sim/alarms.hpp"
#include "core/worker/host.hpp"

namespace rota::sim {

/// Runs a real `Host`, with its slices, for each worker in a replay of a tree. It stands in for
/// their keepers: a task ends after the run time in its options or at its limit, and at once if it
/// is stopped.
class ReplayHosts {
 public:
  ReplayHosts(const std::vector<WorkerInfo>& workers, TimePoint now);

  /// Returns the index in `Workload::workers` of a worker, or of the worker that has a slice.
  static std::uint32_t index_of(WorkerId id) {
    return static_cast<std::uint32_t>(process_of(id) - 1);
  }

  /// Takes a message from an instance. Throws `InputError` if a task would end too late.
  void deliver(Envelope& envelope, TimePoint now);
  /// Ends the tasks that are due, and gives a turn to each host that needs one.
  void advance(TimePoint now);
  /// Returns what the hosts have sent to instances since the last call.
  std::vector<Envelope> take_mail() { return std::exchange(mail_, {}); }

  TimePoint next_wake() const { return alarms_.next(); }
  /// Returns when the next task ends, or `never`.
  TimePoint next_end() const { return ends_.empty() ? never : ends_.begin()->first; }

 private:
  /// Names a rank of a task by its host and by the id that the host has given it.
  using Rank = std::pair<std::size_t, AttemptId>;
  struct Running {
    TimePoint start{};
    TimePoint end{};
    Outcome outcome = Outcome::exited;
  };

  void hand_over(std::size_t host, Envelope& envelope, TimePoint now);
  /// Carries out the host's orders to its keepers, and moves the rest to the mail.
  void drain(std::size_t host, Outbox& out, TimePoint now);
  void on_order(std::size_t host, const ToKeeper& order, TimePoint now);

  std::deque<worker::Host> hosts_;
  Alarms alarms_;
  std::map<Rank, Running> running_;
  std::set<std::pair<TimePoint, Rank>> ends_;
  std::vector<Envelope> mail_;
};

}  // namespace rota::sim
