// These machines stand in for what surrounds the real ones: a worker's keepers, and a client.
#pragma once

#include <deque>
#include <functional>

#include "core/messages/message.hpp"
#include "tests/faults/observations.hpp"
#include "tests/faults/simulated_stager.hpp"
#include "tests/faults/world.hpp"

namespace rota::test {

/// Stands in for a worker's launcher and keepers. It runs imaginary processes, and records each in
/// the observations. A task's command has two words: its name, and N if it fails one time in N.
/// Its variable ATTEMPT tells its attempt from all others in the tree.
class Keepers : public Machine {
 public:
  Keepers(Address worker, Dice& dice, faults::Observations& observed)
      : worker_(worker), dice_(dice), observed_(observed) {
    if (observed.has_inputs) stager_.emplace(dice, observed.disks.emplace_back());
  }
  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void check_invariants() const override;

 private:
  struct Running {
    std::size_t entry = 0;  ///< This is its position in `Observations::processes`.
    Request request;
    TimePoint natural_end{};       ///< It ends then, unless its time limit comes first.
    std::optional<int> exit_code;  ///< It is unset once the task has been told to stop.
    bool has_sandbox = false;
    bool fail_fast = false;
    TimePoint start{};
    std::uint32_t successor_queue = 0;

    TimePoint end() const { return std::min(natural_end, after(start, request.limit)); }
  };

  void on_spawn(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out);
  void on_terminate(AttemptId attempt, TimePoint now, Outbox& out);
  void start(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out);
  void end_tasks(TimePoint now, Outbox& out);
  /// Starts the tasks whose inputs have arrived, and hands back those for which there is no room.
  void run_stager(TimePoint now, Outbox& out);
  void print(AttemptId attempt, const Running& task, Outbox& out);

  Address worker_;
  Dice& dice_;
  faults::Observations& observed_;
  std::map<AttemptId, Running> running_;
  /// These results wait for their outputs to be in place.
  std::multimap<TimePoint, FromKeeper> sending_;
  std::map<std::uint32_t, std::deque<std::pair<AttemptId, Spawn>>>
      successors_;                         ///< Each instance has a queue.
  std::optional<SimulatedStager> stager_;  ///< It exists only for the seeds that have inputs.
};

/// Sends one request at a time, and repeats it until it is answered, as the command line does. It
/// also repeats a request that is refused because the journal cannot be written.
class RetryingClient : public Machine {
 public:
  using OnReply = std::function<void(Message&)>;

  /// With `awaits_children`, it also repeats a request until its instance exists, or has resumed.
  RetryingClient(Address self, bool awaits_children)
      : self_(self), awaits_children_(awaits_children) {}

  /// `make` is called when the request's turn comes, so it can use the replies to earlier ones.
  void ask(std::function<Message()> make, OnReply on_reply, std::string at = "/") {
    requests_.push_back({std::move(make), std::move(on_reply), std::move(at)});
  }
  bool is_done() const { return requests_.empty(); }

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct PendingRequest {
    std::function<Message()> make;
    OnReply on_reply;
    std::string at;
    std::optional<Message> request;
  };

  Address self_;
  bool awaits_children_;
  std::deque<PendingRequest> requests_;
  std::uint64_t number_ = 1;
  TimePoint resend_at_{};
};

}  // namespace rota::test
