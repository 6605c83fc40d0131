#pragma once

#include "core/messages/working.hpp"

namespace rota::worker {

/// Keeps a worker's side of its session with the instance, which core/messages/working.hpp
/// describes. It tells the messages that count from those that are late or repeated.
/// Invariant: it accepts orders only between a `Welcome` and the session's end, each once and in
/// order.
class Session {
 public:
  enum class Phase : std::uint8_t {
    offline,
    greeting,  ///< The worker repeats its `Hello` until the instance answers.
    in_session,
    disowned,  ///< The worker is killing its tasks, and will then open a new session.
    parting,   ///< A slice holds nothing, and repeats its goodbye until the instance answers.
    gone,      ///< The worker has told its process to quit.
  };

  Phase phase() const { return phase_; }
  std::uint64_t number() const { return number_; }
  /// Returns how far the instance's clock is ahead of this machine's.
  Duration clock_offset() const { return clock_offset_; }

  /// Begins a session with a new number. Its first `Hello` is due at once.
  void open(TimePoint now);
  /// A call is the `Hello` of a worker that greets, or the goodbye of one that parts.
  bool is_call_due(TimePoint now) const;
  TimePoint next_call() const;
  /// Makes the call due at once.
  void hurry_call() { last_call_ = {}; }
  void on_call_sent(TimePoint now);
  /// Says whether a call has been sent since the session was opened.
  bool has_called() const { return has_called_; }
  /// Returns false, and changes nothing, if the `Welcome` is late or repeated.
  bool accept_welcome(const Welcome& welcome, TimePoint now);
  /// Orders that do not belong to the session that is under way count as a repeat.
  Sequence::Arrival accept_orders(const Orders& orders);
  /// Gives the report the session's number, and the next number in its sequence.
  void stamp(Report& report);

  void on_disconnected() { phase_ = Phase::offline; }
  void on_disowned() { phase_ = Phase::disowned; }
  /// The first goodbye is due at once.
  void begin_parting() {
    phase_ = Phase::parting;
    hurry_call();
  }
  void end() { phase_ = Phase::gone; }

 private:
  Phase phase_ = Phase::offline;
  std::uint64_t number_ = 0;
  Sequence sent_;
  Sequence received_;
  bool has_called_ = false;
  TimePoint last_call_{};
  Duration clock_offset_{};
};

}  // namespace rota::worker
