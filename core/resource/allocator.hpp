#pragma once

#include <vector>

#include "core/messages/message.hpp"
#include "core/resource/health_review.hpp"
#include "core/resource/input_relay.hpp"
#include "core/resource/membership.hpp"
#include "core/resource/policy_seat.hpp"
#include "core/resource/proposals.hpp"
#include "core/resource/shutdown.hpp"
#include "core/resource/step_relay.hpp"

namespace rota::resource {

/// The resource actor's machine, which alone decides what runs on which worker. It owns the parts
/// below, hands each message to those that it concerns, and sends their batches when it is idle.
/// Invariants: it grants nothing that exceeds a worker's free resources or breaks a constraint, and
/// it gives each ready task to one attempt.
class Allocator : public Machine {
 public:
  /// While more results than this await the journal, the policy hears of nothing that is freed. So
  /// a slow disk holds back new starts, and does not fill the memory. With fewer than a large
  /// cluster has slots, the policy and the journal would take turns, and not work side by side.
  static constexpr std::size_t usual_most_unrecorded = 32'768;

  explicit Allocator(std::size_t most_unrecorded = usual_most_unrecorded,
                     const PolicyPlace& policy = {})
      : most_unrecorded_(most_unrecorded),
        holdings_before_(policy.holdings_before),
        policy_seat_(policy, sessions_, workers_) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override { wall_clock_ = clock; }
  void give_counts(Activity& to) override;
  void check_invariants() const override;

  /// Returns what the workers may hold. It is for the next epoch, once this one takes no more
  /// messages.
  Holdings holdings() const { return membership_.holdings(); }

 private:
  void dispatch(Envelope& envelope, TimePoint now, Outbox& out);

  void on_begin(Begin& begin, TimePoint now);
  void on_offer(Offer& offer);
  void on_withdraw(const Withdraw& withdraw, TimePoint now);
  void on_verdicts(const Verdicts& verdicts, TimePoint now);
  void on_proposal(Proposal& proposal, TimePoint now);
  void on_output_stored(const OutputStored& stored);
  void on_hello(Hello& hello, TimePoint now, Outbox& out);
  void on_report(WorkerId worker, Report& report, TimePoint now, Outbox& out);
  void on_disconnected(const Disconnected& event, TimePoint now, Outbox& out);

  WorkerList answer(const ListWorkers& request, TimePoint now) const;
  Load answer(const GetLoad& request) const;
  Demand demand();
  Done set_slices(SetSlices& request, TimePoint now);
  void on_terms(LeaseTerms& terms, TimePoint now, Outbox& out);
  void on_gather(const Caller& caller, Gather& request);

  void deliver_input(TimePoint now);
  void send_news(TimePoint now, Outbox& out);

  std::size_t most_unrecorded_;
  Holdings holdings_before_;
  WallClock wall_clock_;
  bool has_begun_ = false;
  /// These messages came from workers and clients that were quicker than the queue's `Begin`.
  std::vector<Envelope> early_;

  // Each part uses only those that are declared before it.
  News news_;
  ReadyTasks ready_;
  Sessions sessions_;
  Allocations allocations_;
  WorkerHealth health_;
  Barriers barriers_;
  InputRelay input_;
  Workers workers_{sessions_, health_, news_};
  StepRelay steps_{allocations_, workers_};
  HealthReview health_review_{health_, ready_, sessions_, workers_, allocations_, news_};
  Resizer resizer_{sessions_, workers_, allocations_, news_};
  Slices slices_{sessions_, workers_, allocations_, resizer_};
  Attempts attempts_{ready_,   sessions_, workers_,  allocations_,
                     resizer_, health_,   barriers_, news_};
  Successors successors_{ready_, sessions_, allocations_, attempts_, health_, news_};
  Preemptions preemptions_{ready_, workers_, allocations_, attempts_, news_};
  Tenancy tenancy_{ready_,    sessions_,    workers_, allocations_,
                   attempts_, preemptions_, slices_,  resizer_.missing_parts(),
                   news_};
  Proposals proposals_{ready_,       workers_,          allocations_, attempts_, successors_,
                       preemptions_, tenancy_.lender(), health_,      news_};
  Membership membership_{sessions_,   workers_, allocations_, attempts_,
                         successors_, slices_,  tenancy_};
  Shutdown shutdown_{sessions_, workers_, allocations_, attempts_};
  PolicySeat policy_seat_;
};

}  // namespace rota::resource
