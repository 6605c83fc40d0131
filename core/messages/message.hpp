// This file defines the one set of messages, and the `Machine` that takes and sends them.
#pragma once

#include <variant>
#include <vector>

#include "core/messages/journalling.hpp"
#include "core/messages/launching.hpp"
#include "core/messages/leasing.hpp"
#include "core/messages/remote_policy.hpp"
#include "core/messages/request_table.hpp"
#include "core/messages/scheduling.hpp"
#include "core/model/assert.hpp"

namespace rota::inline messages {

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
  std::optional<PolicyMove> policy_move;
};

/// A machine sends this to have a line written to its process's log.
struct Notice {
  std::string text;
  ROTA_FIELDS(text)
};

template <class Kind, class... Kinds>
inline constexpr bool is_among = (std::is_same_v<Kind, Kinds> || ...);

/// Lists kinds of message. Adding a kind that is in the list already, or `void`, changes nothing.
template <class... Kinds>
struct KindList {
  using Variant = std::variant<Kinds...>;

  template <class Kind>
  using With =
      std::conditional_t<is_among<Kind, void, Kinds...>, KindList, KindList<Kinds..., Kind>>;
  template <class Request, class Reply>
  typename With<Request>::template With<Reply> operator+(RequestRow<Request, Reply> row) const;
};

/// These are the kinds of message that the request table does not name. `Failure` is first for
/// ever, because peers of different versions turn each other away with it.
using OtherKinds =
    KindList<Failure, InputWanted, Begin, Ready, Offer, Withdraw, Verdicts, Halt, Proposal, Changes,
             Progress, Withdrawn, Halted, Hello, Welcome, Rejected, Orders, Report, OutputStored,
             ToKeeper, FromKeeper, Write, Written, Lookup, Query, Connected, Disconnected, Leave,
             Quit, Notice, ExplainTasks, TaskExplanations, TryPreset, ApplySettings, PolicyState,
             Stalled, Dropped, Usage, ReadMeter, ChildAway, ChildHello, ToChild, FromChild,
             ChildConnected, ResizeAllocation, TransferFailure, CheckAttempt, Crowded,
             DependencyNews, LeaseTerms, LeaseNeed, CheckSchedulers, ChildExited, PolicyMail,
             DropQuestion, ExpectJobs, StateNews, SaveState>;

template <class... Rows>
auto list_all_kinds(RequestTable<Rows...> table)
    -> decltype((OtherKinds{} + ... + std::declval<Rows>()));

/// A message's place in this variant is its kind on the wire.
using MessageKinds = decltype(list_all_kinds(request_table))::Variant;

/// Raise this whenever a message changes other than by gaining members at its end.
inline constexpr std::uint32_t protocol_revision = 11;
/// Peers talk only if this is equal. A new kind of message changes it, because that moves others.
inline constexpr std::uint32_t protocol_version =
    1000 * protocol_revision + std::uint32_t{std::variant_size_v<MessageKinds>};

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
  /// The driver calls this when somebody has set the wall clock. Until the first call, the wall
  /// clock agrees with the steady clock. Only a machine that gives times to people needs it.
  virtual void on_wall_clock_set(WallClock /*clock*/) {}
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
