#include "core/sim/replay.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "core/queue/queue.hpp"
#include "core/resource/allocator.hpp"
#include "core/sim/journal.hpp"
#include "core/sim/queue_batches.hpp"
#include "core/sim/timing.hpp"
#include "core/sim/workers.hpp"

namespace rota::sim {
namespace {

/// A plugin may ask for pass after pass and never start anything. After so many the replay ends.
constexpr std::size_t most_fruitless_passes = 1'000'000;

/// Delivers the machines' messages, and moves the clock.
class Replay {
 public:
  Replay(const Workload& workload, const ReplaySetup& setup)
      : workload_(workload),
        setup_(setup),
        client_(workload),
        workers_(workload, client_),
        queue_({}, without_heartbeats(setup.settings), {}),
        policy_(setup.plugins, /*is_live=*/false) {
    if (!setup.times_actors && QueueBatches::suit(workload)) batches_.emplace();
  }

  Replayed run() {
    workers_.greet(from_outside_);
    settle();
    for (auto next = client_.next_arrival_after(TimePoint::min()); next != never;
         next = next_instant()) {
      if (next.time_since_epoch() > setup_.until) {
        workers_.schedule().until = setup_.until;
        break;
      }
      now_ = next;
      workers_.end_due_tasks(now_);
      submit_jobs();
      run_policy();
    }
    if (batches_) tell(queue_actor_, Role::resource, batches_->take_rest());
    result_.schedule = std::move(workers_.schedule());
    result_.take_figures_of(policy_, setup_.settings.plugin);
    return std::move(result_);
  }

 private:
  struct Actor {
    Machine& machine;
    Outbox out;
    Work work = Work::control;                ///< Its time is booked to this.
    bool has_new_input = true;                ///< Its `on_idle` is due.
    TimePoint not_before = TimePoint::min();  ///< Its clock shows this until the replay's is later.
  };

  /// Takes the step, and books its time if the actors are timed.
  template <class Step>
  void timed(Work work, Step step) {
    if (!setup_.times_actors) {
      step();
      return;
    }
    const auto began = setup_.stopwatch();
    step();
    book(work, setup_.stopwatch() - began);
  }

  void book(Work work, Duration length) {
    result_.costs.busy_ns[raw(work)] += std::chrono::nanoseconds{length}.count();
  }

  /// Returns the next time at which anything happens, or `never` if the replay is over.
  TimePoint next_instant() {
    const auto event = std::min(client_.next_arrival_after(now_), workers_.next_end());
    if (pass_ends_) return std::min(event, *pass_ends_);
    fruitless_passes_ = event == never ? fruitless_passes_ + 1 : 0;
    const bool is_over = event == never &&
                         (fruitless_passes_ > most_fruitless_passes || !policy_.has_waiting_jobs());
    return is_over ? never : std::min(event, policy_wake_);
  }

  void submit_jobs() {
    settle();
    if (batches_) {
      if (client_.next_submission() <= now_) submit_batch();
      if (auto ready = batches_->take_ready(now_))
        tell(policy_actor_, Role::queue, std::move(*ready));
      return;
    }
    while (auto request = client_.take_submission(now_)) {
      tell(queue_actor_, Role::client, std::move(*request));
      settle();
    }
  }

  /// The queue's clock runs ahead, so that each job gets its own time of submission.
  void submit_batch() {
    for (std::size_t nth = 0; nth < QueueBatches::size; ++nth) {
      const auto next = client_.next_submission();
      if (next == never || next.time_since_epoch() > setup_.until) break;
      queue_actor_.not_before = next;
      if (auto request = client_.take_submission(next))
        tell(queue_actor_, Role::client, std::move(*request));
    }
    settle();
  }

  /// Runs the queue and the resource actor until they have nothing more to say.
  void settle() {
    workers_.report(from_outside_);
    while (resource_actor_.has_new_input || queue_actor_.has_new_input || !from_outside_.empty()) {
      forward(from_outside_);
      for (auto* actor : {&resource_actor_, &queue_actor_}) {
        if (!std::exchange(actor->has_new_input, false)) continue;
        timed(actor->work, [&] { actor->machine.on_idle(time_for(*actor), actor->out); });
        forward(actor->out.envelopes());
      }
      if (const auto written = journal_.take_confirmation())
        tell(queue_actor_, Role::journal, *written);
      workers_.report(from_outside_);
    }
  }

  /// Runs passes until the last one has brought the policy no news.
  void run_policy() {
    if (pass_ends_) {
      if (now_ < *pass_ends_) return;
      pass_ends_.reset();
      forward(policy_actor_.out.envelopes());
      settle();
      if (!policy_actor_.has_new_input && now_ < policy_wake_) return;
    }
    do {
      const auto began = setup_.stopwatch();
      policy_actor_.has_new_input = false;
      policy_wake_ = policy_.on_idle(now_, policy_actor_.out);
      const auto length = setup_.stopwatch() - began;
      result_.slowest_pass = std::max(result_.slowest_pass, length);
      book(Work::policy, length);
      if (setup_.delays_starts) {
        pass_ends_ = now_ + length;
        return;
      }
      forward(policy_actor_.out.envelopes());
      settle();
    } while (policy_actor_.has_new_input);
  }

  TimePoint time_for(const Actor& actor) const { return std::max(now_, actor.not_before); }

  void tell(Actor& actor, Role from, Message&& message) {
    Envelope envelope{.from = {from}, .message = std::move(message)};
    deliver(actor, envelope);
  }

  void deliver(Actor& actor, Envelope& envelope) {
    timed(is_one_of<Submit>(envelope.message) ? Work::submit : actor.work,
          [&] { actor.machine.on_message(envelope, time_for(actor), actor.out); });
    actor.has_new_input = true;
  }

  void deliver_to_queue(Envelope& envelope) {
    auto* report = std::get_if<Progress>(&envelope.message);
    if (auto* state = std::get_if<PolicyState>(&envelope.message)) {
      result_.policy = std::move(*state);
    } else if (report == nullptr || !batches_ || batches_->is_due(*report)) {
      deliver(queue_actor_, envelope);
    }
  }

  /// Hands each envelope to its machine or stand-in, and empties the mail.
  void forward(std::vector<Envelope>& mail) {
    for (auto& envelope : mail) {
      auto& message = envelope.message;
      if (envelope.to.role == Role::queue) {
        deliver_to_queue(envelope);
      } else if (envelope.to.role == Role::resource) {
        deliver(resource_actor_, envelope);
      } else if (auto* ready = batches_ ? std::get_if<Ready>(&message) : nullptr) {
        batches_->keep(std::move(*ready));
      } else if (envelope.to.role == Role::policy) {
        deliver(policy_actor_, envelope);
      } else if (const auto* orders = std::get_if<Orders>(&message)) {
        workers_.on_orders(WorkerId{envelope.to.id}, *orders, now_);
      } else if (const auto* write = std::get_if<Write>(&message)) {
        journal_.on_write(*write);
      } else if (auto* lookup = std::get_if<Lookup>(&message)) {
        journal_.answer(*lookup);
        from_outside_.push_back(
            {.from = {Role::journal}, .to = {Role::queue}, .message = std::move(*lookup)});
      } else if (const auto* failure = std::get_if<Failure>(&message)) {
        throw InputError(failure->message);
      } else if (envelope.to.role == Role::journal) {
        throw Error("the queue asked the journal something that a replay cannot answer");
      }
    }
    mail.clear();
  }

  const Workload& workload_;
  const ReplaySetup& setup_;
  Replayed result_;
  TimePoint now_{};
  ReplayClient client_;
  ReplayWorkers workers_;
  ReplayJournal journal_{workload_, client_};
  std::optional<QueueBatches> batches_;
  std::vector<Envelope> from_outside_;  ///< This is the mail of the workers and the journal.

  queue::Queue queue_;
  policy::Policy policy_;
  /// There is no disk to wait for, so any number of results may be unrecorded.
  resource::Allocator allocator_{/*most_unrecorded=*/Workload::most_tasks};
  Actor queue_actor_{queue_, Outbox{{Role::queue}}, Work::bookkeeping};
  Actor policy_actor_{policy_, Outbox{{Role::policy}}, Work::match};
  Actor resource_actor_{allocator_, Outbox{{Role::resource}}, Work::match};
  TimePoint policy_wake_ = never;
  std::optional<TimePoint> pass_ends_;  ///< The policy is busy until then, and its mail waits.
  std::size_t fruitless_passes_ = 0;
};

}  // namespace

void Replayed::take_figures_of(const rota::policy::Policy& machine, const std::string& plugin) {
  passes = machine.passes();
  try {
    counters = machine.counters();
  } catch (...) {
    policy.settings.fault =
        "plugin " + plugin + " threw an exception for its counters: " + current_exception_text();
  }
}

Replayed replay(const Workload& workload, const ReplaySetup& setup) {
  return Replay{workload, setup}.run();
}

}  // namespace rota::sim
