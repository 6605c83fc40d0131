// The only file that includes CAF, which is slow to compile.
#include "actors/host.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/booking.hpp"
#include "actors/memory.hpp"
#include "os/happens_before.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// CAF wants to be able to copy a message; this one has a single reader, who may move from it.
using Parcel = std::shared_ptr<Envelope>;

}  // namespace rota::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(rota::actors::Parcel)

namespace rota::actors {
namespace {

using Idle = caf::atom_constant<caf::atom("idle")>;
using Alarm = caf::atom_constant<caf::atom("alarm")>;
using Handle = caf::typed_actor<caf::reacts_to<Parcel>, caf::reacts_to<Idle>,
                                caf::reacts_to<Alarm, std::int64_t>>;

/// Alarms cannot be cancelled, so none is set far ahead. This also bounds the harm of a clock's
/// jump.
constexpr Duration longest_sleep = std::chrono::seconds{5};

/// Work that takes this long, such as a submission of a million jobs, leaves much memory unused.
constexpr Duration heavy_work = std::chrono::milliseconds{200};

#ifdef ROTA_SANITIZE_THREADS
/// Shows ThreadSanitizer the orderings that CAF's lock-free mailbox provides: a message is sent
/// before it is handled or dropped, and an actor handles one message at a time.
class ActorBase : public Handle::base {
 public:
  explicit ActorBase(caf::actor_config& config) : Handle::base(config) {}

  using Handle::base::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override {
    os::annotate_release(message.get());
    os::annotate_release(&any_message_);
    Handle::base::enqueue(std::move(message), unit);
  }

  caf::invoke_message_result consume(caf::mailbox_element& message) override {
    os::annotate_acquire(&message);
    os::annotate_acquire(&last_handler_);
    const auto result = Handle::base::consume(message);
    os::annotate_release(&last_handler_);
    return result;
  }

  /// CAF calls this when the actor ends, and drops the messages that are left.
  bool cleanup(caf::error&& reason, caf::execution_unit* unit) override {
    os::annotate_acquire(&any_message_);
    return Handle::base::cleanup(std::move(reason), unit);
  }

 private:
  // Only the addresses of these matter.
  char any_message_ = 0;
  char last_handler_ = 0;
};
#else
using ActorBase = Handle::base;
#endif

class Shell : public ActorBase {
 public:
  Shell(caf::actor_config& config, Address self, Machine* machine, transport::Router* router)
      : ActorBase(config), role_(self.role), machine_(*machine), router_(*router), out_(self) {}

  behavior_type make_behavior() override {
    return {
        [this](const Parcel& parcel) {
          const auto work = work_of(role_, parcel->message);
          const os::Busy busy{work, lane_of(role_)};
          const auto now = os::wall_clock();
          if (!idle_due_) busy_since_ = now;
          only_control_ = work == Work::control && (only_control_ || !idle_due_);
          guarded([&] {
            machine_.on_message(*parcel, now, out_);
            parcel->message = Message{};  // Freeing it is part of the work.
          });
          // It goes to the back of the mailbox, so all that has come by then shares one batch.
          if (!std::exchange(idle_due_, true)) send(this, Idle::value);
        },
        [this](Idle) {
          const os::Busy busy{only_control_ ? Work::control : batch_work_of(role_), lane_of(role_)};
          idle_due_ = false;
          run_idle();
          if (os::wall_clock() - busy_since_ > heavy_work) release_free_memory();
        },
        [this](Alarm, std::int64_t number) {
          const os::Busy busy{batch_work_of(role_), lane_of(role_)};
          if (number == alarms_) alarm_ = never;
          if (!idle_due_) run_idle();
        }};
  }

 private:
  void run_idle() {
    guarded([&] {
      const auto now = os::wall_clock();
      const auto wanted = machine_.on_idle(now, out_);
      // Before its mail goes, so that whoever hears of something finds it counted.
      os::count_activity([this](Activity& all) { machine_.give_counts(all); });
      const auto wake = std::min(wanted, now + longest_sleep);
      if (wanted == never || wake >= alarm_) return;
      alarm_ = wake;
      delayed_send(this, std::max(wake - now, Duration{}), Alarm::value, ++alarms_);
    });
  }

  template <class Step>
  void guarded(Step step) {
    if (broken_) return;
    try {
      step();
      if (out_.envelopes().empty()) return;
      os::Busy::turn_to(Work::transport);
      for (auto& envelope : out_.envelopes()) router_.post(std::move(envelope));
      out_.envelopes().clear();
    } catch (const std::exception& error) {
      broken_ = true;
      router_.post(Role::process, Quit{1, error.what()});
    }
  }

  Role role_;
  Machine& machine_;
  transport::Router& router_;
  Outbox out_;
  TimePoint alarm_ = never;  ///< Of the latest alarm, which is also the soonest.
  std::int64_t alarms_ = 0;
  TimePoint busy_since_ = os::wall_clock();
  bool idle_due_ = false;
  bool only_control_ = true;  ///< Of the messages since the last `on_idle`.
  bool broken_ = false;
};

/// Runs an actor that a message has woken on the sender's thread, which saves waking another.
class SendersThread : public caf::execution_unit {
 public:
  using execution_unit::execution_unit;

  void deliver(caf::actor_control_block& actor, Parcel parcel) {
    // Past this many messages the pool takes over, so that the sender gets back to its own work.
    constexpr std::size_t most_messages = 16;
    actor.enqueue(nullptr, caf::make_message_id(), caf::make_message(std::move(parcel)), this);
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

/// These two are on every task's path, and never take long. A pass or a commit may.
bool is_quick(Role role) { return role == Role::worker || role == Role::resource; }

struct SystemConfig : caf::actor_system_config {
  explicit SystemConfig(std::size_t threads) {
    // The default scheduler polls, and costs a tenth of a core when there is little to do.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", threads);
  }
};

}  // namespace

struct ActorHost::System {
  explicit System(Machines machines)
      : cast(std::move(machines)), config(cast.size()), system(config) {}

  Machines cast;
  SystemConfig config;
  caf::actor_system system;
  std::vector<Handle> actors;
};

ActorHost::ActorHost(transport::Router& router, Machines cast)
    : system_(std::make_unique<System>(std::move(cast))) {
  for (auto& [address, machine] : system_->cast) {
    auto actor = system_->system.spawn<Shell>(address, machine.get(), &router);
    // No counted reference: the router outlives the actor system.
    auto* target = caf::actor_cast<caf::actor_control_block*>(actor);
    router.attach(address.role, [target, quick = is_quick(address.role)](Envelope&& envelope) {
      auto parcel = std::make_shared<Envelope>(std::move(envelope));
      if (quick) {
        SendersThread{target->home_system}.deliver(*target, std::move(parcel));
      } else {
        caf::anon_send(caf::actor_cast<Handle>(target), std::move(parcel));
      }
    });
    system_->actors.push_back(std::move(actor));
  }
  for (const auto& actor : system_->actors) caf::anon_send(actor, Idle::value);
}

ActorHost::~ActorHost() {
  for (const auto& actor : system_->actors) caf::anon_send_exit(actor, caf::exit_reason::kill);
  system_->system.await_all_actors_done();
}

}  // namespace rota::actors
