#pragma once

#include <deque>
#include <set>

#include "core/worker/worker.hpp"

namespace rota::worker {

/// Many real workers whose tasks only wait for their run time. It stands in for their keepers, so
/// all that the instance sees of them is what it sees of any other worker.
class Emulator : public Machine {
 public:
  /// The workers are `model` with a number from 1 after its name, and ids that follow its own.
  Emulator(const Hardware& model, std::size_t count);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Task {
    AttemptId attempt{};
    Request request;
    Duration runtime{};

    TimePoint start{};

    bool times_out() const { return runtime > request.limit; }
    TimePoint end() const { return start + std::min(runtime, request.limit); }
  };
  struct Member {
    explicit Member(Hardware hardware)
        : mail(Address::of(hardware.info.id)), worker(std::move(hardware)) {}

    Outbox mail;
    Worker worker;
    std::map<AttemptId, Task> tasks;
    std::deque<Task> successors;
    std::vector<FromKeeper> events;  ///< For the worker, once it has had its say.
    TimePoint wake = never;
  };

  void deliver(std::size_t nth, Envelope& envelope, TimePoint now, Outbox& out);
  /// Passes on what the worker has sent, and gives it its keepers' answers.
  void empty_mail(std::size_t nth, TimePoint now, Outbox& out);
  void obey(std::size_t nth, const ToKeeper& order, TimePoint now);
  void begin(std::size_t nth, Task task, TimePoint now);
  void end(std::size_t nth, AttemptId attempt, Outcome outcome, TimePoint now);
  void set_wake(std::size_t nth, TimePoint time);

  std::uint64_t first_id_;
  std::deque<Member> members_;
  std::size_t gone_ = 0;
  std::set<std::pair<TimePoint, std::size_t>> wakes_;
  std::set<std::tuple<TimePoint, std::size_t, AttemptId>> ends_;
};

}  // namespace rota::worker
