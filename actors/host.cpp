// This is the only file that includes CAF, which is slow to compile.
#include "actors/host.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/memory.hpp"
#include "actors/work_kinds.hpp"
#include "os/happens_before.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// CAF must be able to copy a message, so an envelope travels by pointer. It has a single reader,
/// which may move from it.
using EnvelopePtr = std::shared_ptr<Envelope>;

}  // namespace rota::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(rota::actors::EnvelopePtr)

namespace rota::actors {
namespace {

using Idle = caf::atom_constant<caf::atom("idle")>;
using Alarm = caf::atom_constant<caf::atom("alarm")>;
using ActorHandle = caf::typed_actor<caf::reacts_to<EnvelopePtr>, caf::reacts_to<Idle>,
                                     caf::reacts_to<Alarm, std::int64_t>>;

/// An alarm cannot be cancelled, and CAF's timers stop while the machine sleeps. So no alarm is set
/// further ahead than this.
constexpr Duration longest_sleep = std::chrono::seconds{5};

/// A machine whose deadlines matter little wakes only this often, so that it costs next to nothing.
constexpr Duration longest_doze = std::chrono::minutes{1};

/// Work that takes this long, such as a submission of a million jobs, leaves much memory unused.
constexpr Duration heavy_work = std::chrono::milliseconds{200};

#ifdef ROTA_SANITIZE_THREADS
/// Shows ThreadSanitizer the orderings that CAF's lock-free mailbox provides: a message is sent
/// before it is handled or dropped, and an actor handles one message at a time.
class ActorBase : public ActorHandle::base {
 public:
  explicit ActorBase(caf::actor_config& config) : ActorHandle::base(config) {}

  using ActorHandle::base::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override {
    os::annotate_release(message.get());
    os::annotate_release(&any_message_);
    ActorHandle::base::enqueue(std::move(message), unit);
  }

  void initialize() override {
    ActorHandle::base::initialize();
    os::annotate_release(this);
  }

  caf::invoke_message_result consume(caf::mailbox_element& message) override {
    os::annotate_acquire(&message);
    os::annotate_acquire(this);
    const auto result = ActorHandle::base::consume(message);
    os::annotate_release(this);
    return result;
  }

  /// CAF calls this when the actor ends, and drops the messages that are left.
  bool cleanup(caf::error&& reason, caf::execution_unit* unit) override {
    os::annotate_acquire(&any_message_);
    os::annotate_acquire(this);
    return ActorHandle::base::cleanup(std::move(reason), unit);
  }

 private:
  char any_message_ = 0;  ///< Only its address matters.
};
#else
using ActorBase = ActorHandle::base;
#endif

/// The CAF actor that drives one machine.
class MachineActor : public ActorBase {
 public:
  MachineActor(caf::actor_config& config, Address self, Machine* machine, transport::Router* router,
               bool is_in_child)
      : ActorBase(config),
        role_(self.role),
        is_in_child_(is_in_child),
        machine_(*machine),
        router_(*router),
        out_(self) {}

  /// Whichever thread drops CAF's last reference destroys the actor, after its last handler.
  ~MachineActor() override { os::annotate_acquire(static_cast<ActorBase*>(this)); }

  behavior_type make_behavior() override {
    return {[this](const EnvelopePtr& envelope) { on_envelope(*envelope); },
            [this](Idle) { on_mailbox_drained(); },
            [this](Alarm, std::int64_t number) { on_alarm(number); }};
  }

 private:
  void on_envelope(Envelope& envelope) {
    const auto work = work_of(role_, envelope.message);
    const os::Busy busy{work, serial_unit_of(role_)};
    const auto now = os::steady_now();
    if (!is_idle_queued_) {
      follow_wall_clock(now);
      batch_began_ = now;
      batch_is_only_control_ = true;
    }
    if (work != Work::control) batch_is_only_control_ = false;
    run_step([&] {
      machine_.on_message(envelope, now, out_);
      envelope.message = Message{};  // The time that freeing the message takes is part of the work.
    });
    // `Idle` goes to the back of the mailbox, so all that has come by now shares one batch.
    if (!std::exchange(is_idle_queued_, true)) send(this, Idle::value);
  }

  void on_mailbox_drained() {
    const os::Busy busy{batch_is_only_control_ ? Work::control : batch_work_of(role_),
                        serial_unit_of(role_)};
    is_idle_queued_ = false;
    run_idle();
    if (os::steady_now() - batch_began_ > heavy_work) release_free_memory();
  }

  void on_alarm(std::int64_t number) {
    const os::Busy busy{batch_work_of(role_), serial_unit_of(role_)};
    if (number == latest_alarm_number_) alarm_at_ = never;
    if (!is_idle_queued_) run_idle();
  }

  void run_idle() {
    run_step([&] {
      const auto now = os::steady_now();
      follow_wall_clock(now);
      const auto wanted = machine_.on_idle(now, out_);
      // The counts are taken before the messages go, so whoever hears of an event finds it counted.
      os::count_activity([this](Activity& all) { machine_.give_counts(all); });
      const bool may_doze = role_ == Role::metrics || (is_in_child_ && wanted == never);
      const auto wake = std::min(wanted, now + (may_doze ? longest_doze : longest_sleep));
      // The queue always wakes now and then, so that its records follow the wall clock.
      if ((wanted == never && role_ != Role::queue) || wake >= alarm_at_) return;
      alarm_at_ = wake;
      delayed_send(this, std::max(wake - now, Duration{}), Alarm::value, ++latest_alarm_number_);
    });
  }

  /// Tells the machine if the wall clock has been set.
  void follow_wall_clock(TimePoint now) {
    // The first test is cheap, but also fails if the thread was interrupted since it read `now`.
    if (std::chrono::abs(os::wall_now() - wall_clock_.at(now)) < os::least_clock_step) return;
    const auto clock = os::read_wall_clock();
    if (clock.lead == wall_clock_.lead) return;
    wall_clock_ = clock;
    machine_.on_wall_clock_set(clock);
  }

  /// Runs one call of the machine, and posts what it has sent.
  template <class Step>
  void run_step(Step step) {
    if (has_failed_) return;
    try {
      step();
      if (out_.envelopes().empty()) return;
      os::Busy::turn_to(Work::transport);
      for (auto& envelope : out_.envelopes()) router_.post(std::move(envelope));
      out_.envelopes().clear();
    } catch (const std::exception& error) {
      has_failed_ = true;
      router_.post(Role::process, Quit{1, error.what()});
    }
  }

  Role role_;
  bool is_in_child_;
  Machine& machine_;
  transport::Router& router_;
  Outbox out_;
  WallClock wall_clock_;        ///< The machine was last told this.
  TimePoint alarm_at_ = never;  ///< The latest alarm to be set is also the soonest.
  std::int64_t latest_alarm_number_ = 0;
  TimePoint batch_began_ = os::steady_now();
  bool is_idle_queued_ = false;
  /// This says whether every message since the last `on_idle` was one of `Work::control`.
  bool batch_is_only_control_ = true;
  bool has_failed_ = false;
};

/// Runs an actor that a message has woken on the sender's own thread, which saves waking another.
class SendersThread : public caf::execution_unit {
 public:
  using execution_unit::execution_unit;

  void deliver(caf::actor_control_block& actor, EnvelopePtr envelope) {
    // Past this many messages the pool takes over, so that the sender gets back to its own work.
    constexpr std::size_t most_messages = 16;
    actor.enqueue(nullptr, caf::make_message_id(), caf::make_message(std::move(envelope)), this);
    if (woken_ == nullptr) return;
    if (woken_->resume(this, most_messages) == caf::resumable::resume_later) {
      system().scheduler().enqueue(woken_);
    } else {
      intrusive_ptr_release(woken_);
    }
  }

  void exec_later(caf::resumable* job) override {
    if (woken_ == nullptr) {
      woken_ = job;
    } else {
      system().scheduler().enqueue(job);
    }
  }

 private:
  caf::resumable* woken_ = nullptr;
};

/// These two actors are on every task's path, and never take long. A pass or a commit may.
bool runs_on_senders_thread(Role role) { return role == Role::worker || role == Role::resource; }

struct SystemConfig : caf::actor_system_config {
  explicit SystemConfig(std::size_t threads) {
    // The default scheduler polls, and costs a tenth of a core when there is little to do.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", threads);
  }
};

}  // namespace

struct ActorHost::System {
  explicit System(Machines hosted)
      : machines(std::move(hosted)), config(machines.size()), system(std::in_place, config) {}

  Machines machines;
  SystemConfig config;
  std::optional<caf::actor_system> system;
  std::vector<ActorHandle> actors;
};

ActorHost::ActorHost(transport::Router& router, Machines machines, bool is_in_child)
    : system_(std::make_unique<System>(std::move(machines))) {
  for (auto& [address, machine] : system_->machines) {
    auto actor = system_->system->spawn<MachineActor>(address, machine.get(), &router, is_in_child);
    // The pointer is not a counted reference, because the router outlives the actor system.
    auto* target = caf::actor_cast<caf::actor_control_block*>(actor);
    const bool is_direct = runs_on_senders_thread(address.role);
    router.attach(address.role, [target, is_direct](Envelope&& envelope) {
      auto shared = std::make_shared<Envelope>(std::move(envelope));
      if (is_direct) {
        SendersThread{target->home_system}.deliver(*target, std::move(shared));
      } else {
        caf::anon_send(caf::actor_cast<ActorHandle>(target), std::move(shared));
      }
    });
    system_->actors.push_back(std::move(actor));
  }
  for (const auto& actor : system_->actors) caf::anon_send(actor, Idle::value);
}

ActorHost::~ActorHost() {
  for (const auto& actor : system_->actors) caf::anon_send_exit(actor, caf::exit_reason::kill);
  system_->system->await_all_actors_done();
  // CAF now stops its own internal actors, whose mailboxes the sanitizer cannot see into. No
  // machine runs any more, and the machines are destroyed only after this scope.
  [[maybe_unused]] const os::UncheckedForRaces library_only;
  system_->actors.clear();
  system_->system.reset();
}

}  // namespace rota::actors
