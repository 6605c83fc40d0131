// Who stands around the real machines: one worker's keepers, and a client.
#pragma once

#include <deque>
#include <functional>

#include "core/messages/message.hpp"
#include "tests/faults/ledger.hpp"
#include "tests/faults/world.hpp"

namespace rota::test {

/// Runs imaginary processes, and enters each in the ledger. A task's command is its name, and how
/// seldom it fails.
class Keepers : public Machine {
 public:
  /// Returns whether the order is for a child's supervisor, and is taken care of.
  using Supervise = std::function<bool(const ToKeeper&)>;

  /// `machine` is the root's worker, of which a child's is a slice.
  Keepers(Spot worker, Address machine, Dice& dice, faults::Ledger& ledger,
          Supervise supervise = {})
      : worker_(worker.address),
        instance_(worker.instance),
        machine_(machine),
        dice_(dice),
        ledger_(ledger),
        supervise_(std::move(supervise)) {}
  /// All that it runs ends with it.
  void die(TimePoint now);

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Running {
    std::size_t entry = 0;
    Request request;
    TimePoint natural_end{};       ///< If it has no limit, or when it ends after a TERM.
    std::optional<int> exit_code;  ///< Unset once it has been told to stop.
    bool has_sandbox = false;
    bool fail_fast = false;
    TimePoint start{};

    TimePoint end() const { return std::min(natural_end, after(start, request.limit)); }
  };

  void start(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out);
  TimePoint end_tasks(TimePoint now, Outbox& out);
  void print(AttemptId attempt, const Running& task, Outbox& out);

  Address worker_;
  std::uint64_t instance_;
  Address machine_;
  Dice& dice_;
  faults::Ledger& ledger_;
  Supervise supervise_;
  std::map<AttemptId, Running> running_;
  /// Results that wait for their outputs to be in place.
  std::multimap<TimePoint, FromKeeper> sending_;
  std::deque<std::pair<AttemptId, Spawn>> successors_;
};

/// Asks one thing at a time, and asks again until it is answered, as the command line does. It
/// also asks again when it is refused because the journal cannot be written.
class PatientClient : public Machine {
 public:
  using OnReply = std::function<void(Message&)>;

  void ask(std::function<Message()> make, OnReply on_reply) {
    line_.push_back({std::move(make), std::move(on_reply)});
  }
  bool is_done() const { return line_.empty(); }

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Errand {
    std::function<Message()> make;
    OnReply on_reply;
    std::optional<Message> request;
  };

  std::deque<Errand> line_;
  std::uint64_t number_ = 1;
  TimePoint resend_at_{};
};

}  // namespace rota::test
