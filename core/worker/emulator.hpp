#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/worker/host.hpp"

namespace rota::worker {

/// Runs many real `Host` machines whose tasks only wait for their run time to pass. It stands in
/// for their keepers, so the instance cannot tell their messages from those of other workers.
class Emulator : public Machine {
 public:
  /// Each worker is a copy of `model`, with a number from 1 after its name. Their ids count up from
  /// the model's.
  Emulator(const Hardware& model, std::size_t count);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void check_invariants() const override;

 private:
  struct Task {
    AttemptId attempt{};
    Request request;
    Duration runtime{};
    std::uint32_t successor_queue = 0;
    bool has_headroom = false;
    TimePoint start{};

    bool times_out() const { return runtime > request.limit; }
    TimePoint end() const { return start + std::min(runtime, request.limit); }
  };
  struct EmulatedWorker {
    EmulatedWorker(Hardware hardware, std::function<WorkerId()> new_id)
        : worker(std::move(hardware), std::move(new_id)) {}

    Host worker;
    std::map<AttemptId, Task> tasks;
    std::map<std::uint32_t, std::deque<Task>> successors;  ///< The key is the number of the queue.
    std::vector<FromKeeper> events;  ///< The worker gets these once its outbox is drained.
    TimePoint wake = never;
  };

  void deliver(std::size_t nth, Envelope& envelope, TimePoint now, Outbox& out);
  /// Passes on what the worker has sent, and then gives it its keepers' answers.
  void drain_outbox(std::size_t nth, TimePoint now, Outbox& out);
  void on_order(std::size_t nth, const ToKeeper& order, TimePoint now);
  void start_task(std::size_t nth, Task task, TimePoint now);
  void end_task(std::size_t nth, AttemptId attempt, Outcome outcome, TimePoint now);
  void end_due_tasks(TimePoint now, Outbox& out);
  void set_wake(std::size_t nth, TimePoint time);

  std::uint64_t first_id_;
  /// All the workers send through this. A `Host` writes its own address on what it sends.
  Outbox outbox_{{Role::worker}};
  std::deque<EmulatedWorker> workers_;
  std::function<WorkerId()> new_slice_id_;
  std::unordered_map<WorkerId, std::size_t> owners_of_slices_;
  std::size_t quit_count_ = 0;
  /// These two are ordered by time, and name a worker by its place in `workers_`.
  std::set<std::pair<TimePoint, std::size_t>> wakes_;
  std::set<std::tuple<TimePoint, std::size_t, AttemptId>> ends_;
};

}  // namespace rota::worker
