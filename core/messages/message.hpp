// This file defines the one set of messages, and the `Machine` that takes and sends them.
#pragma once

#include <variant>
#include <vector>

#include "core/messages/journalling.hpp"
#include "core/messages/launching.hpp"
#include "core/messages/request_table.hpp"
#include "core/messages/scheduling.hpp"
#include "core/model/assert.hpp"

namespace rota::inline messages {

/// Raise this whenever a message changes other than by gaining members at its end.
inline constexpr std::uint32_t protocol_version = 2;

/// The router says that the connection to the instance is up, for the first time or again.
struct Connected {};

/// The router says that a connection has closed.
struct Disconnected {
  Address peer;
  bool certainly_dead = false;  ///< Only a local socket tells a dead process from a cut link.
  ROTA_FIELDS(peer, certainly_dead)
};

/// Says that the instance is short of descriptors. The hub sends it to its clients, and a link
/// makes it when the hub has turned it away.
struct Crowded {
  ROTA_FIELDS()
};

/// A router tells the queue of a message that it has dropped, and the queue counts them.
struct Dropped {
  std::string why;
  ROTA_FIELDS(why)
};

/// A worker's process tells the worker to give back its tasks and go.
struct Leave {};

/// A machine tells its process that the work is over.
struct Quit {
  static constexpr int restart = -1;  ///< This status asks for a new epoch.

  int status = 0;
  std::string message;
  bool keep_workers = false;
};

/// A machine sends this to have a line written to its process's log.
struct Notice {
  std::string text;
};

/// A message's place here is its kind on the wire, so new ones go at the end. `Failure` is first
/// for ever: it is how peers of different versions turn each other away.
using MessageKinds = std::variant<
    Failure, Submit, Submitted, Control, Done, GetStatus, Status, Stop, SetDrained, ListWorkers,
    WorkerList, Wait, Tally, ListTasks, TaskList, ReadOutput, OutputPage, Input, InputWanted, Begin,
    Ready, Offer, Withdraw, Verdicts, Halt, Proposal, Changes, Progress, Withdrawn, Halted, Hello,
    Welcome, Rejected, Orders, Report, OutputStored, ToKeeper, FromKeeper, Write, Written, Lookup,
    Query, Connected, Disconnected, Leave, Quit, Notice, Explain, Explanations, ExplainTasks,
    TaskExplanations, UsePreset, TryPreset, ApplySettings, PolicyState, Purge, Purged, Stalled,
    Dropped, Usage, ReadMeter, GetAccounts, Accounts, GetDemand, Demand, Children, ListChildren,
    Relay, ChildAway, ChildHello, GetChildAccess, ChildAccess, PutRecords, GetRecords, RecordsPart,
    Collect, Collected, ToChild, FromChild, ChildConnected, Resize, ResizeAllocation, SetSlices,
    TransferFailure, FindInputs, InputsFound, ListInputs, InputList, Fetch, Fetched, Upload,
    CheckAttempt, Gather, Gathered, Crowded, DependencyNews, ListUnreported, Unreported, Reported>;

/// A variant of so many kinds takes seconds to compile in each file that moves or destroys one.
/// This class has that done once, in `message.cpp`.
class Message : public MessageKinds {
 public:
  Message() noexcept;
  template <class Kind>
  Message(Kind kind) noexcept;  // NOLINT(*-explicit-*)
  Message(const Message& other);
  Message(Message&& other) noexcept;
  Message& operator=(const Message& other);
  Message& operator=(Message&& other) noexcept;
  ~Message();
};

template <class Kind, class... Kinds>
inline constexpr bool is_among = (std::is_same_v<Kind, Kinds> || ...);

template <class... Kinds>
bool is_one_of(const Message& message) {
  return (std::holds_alternative<Kinds>(message) || ...);
}

struct Envelope {
  Address from;
  Address to;
  /// This is a client's number for its request, which the reply repeats.
  std::uint64_t request = 0;
  Message message;

  Caller caller() const { return {from, request}; }
};

/// Collects what a machine sends. Whoever drives the machine delivers the messages, in order.
class Outbox {
 public:
  explicit Outbox(Address self) : self_(self) {}

  void send(Address to, Message&& message);
  void send(Role to, Message&& message) { send(Address{to}, std::move(message)); }
  void reply(const Caller& caller, Message message);
  /// Hands a client's request to another actor, which answers it.
  void pass_on(const Caller& caller, Role to, Message message);
  void notice(std::string text);

  std::vector<Envelope>& envelopes() { return envelopes_; }

 private:
  Address self_;
  std::vector<Envelope> envelopes_;
};

/// Holds the logic of one actor. The machines in `core` are pure: messages and the time go in, and
/// messages come out.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  virtual void on_message(Envelope& envelope, TimePoint now, Outbox& out) = 0;
  /// The driver calls this first, then after each run of messages, and at the time that it last
  /// returned. A machine sends from here whatever it can batch.
  virtual TimePoint on_idle(TimePoint now, Outbox& out) = 0;
  /// Adds to `to` what the machine has counted since the last call.
  virtual void give_counts(Activity& /*to*/) {}
  /// Asserts all that must hold between two calls. It may take time in proportion to the state, so
  /// only tests call it.
  virtual void check_invariants() const {}
};

/// Makes one visitor of several lambdas.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// Calls the handler that takes the variant's alternative, if there is one.
template <class Variant, class... Handlers>
void handle(Variant& variant, Handlers... handlers) {
  Overloaded all{std::move(handlers)...};
  std::visit(
      [&](auto& alternative) {
        if constexpr (std::is_invocable_v<decltype(all), decltype(alternative)>) all(alternative);
      },
      variant);
}

/// Does the same as `handle` for the actor with that role, and does not compile unless the actor
/// has a handler for every request that the request table gives it.
template <Role role, class... Handlers>
void handle_as(Message& message, Handlers... handlers) {
  Overloaded all{std::move(handlers)...};
  std::visit(
      [&]<class Kind>(Kind& held) {
        if constexpr (std::is_invocable_v<decltype(all), Kind&>) {
          all(held);
        } else {
          static_assert(!is_request_for<Kind>(role), "this actor must handle this request");
        }
      },
      static_cast<MessageKinds&>(message));
}

}  // namespace rota::inline messages
