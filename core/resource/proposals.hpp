#pragma once

#include <optional>

#include "core/resource/lender.hpp"
#include "core/resource/preemptions.hpp"
#include "core/resource/successors.hpp"

namespace rota::resource {

/// Checks each placement that the policy proposes, and commits or refuses it. The policy's view is
/// always a little stale, and a plugin may be wrong, so nothing in a proposal is trusted.
/// Invariant: a placement is committed only if its task is ready, and its workers are open, have
/// room for it and meet its constraints. After one refusal the rest of that proposal is refused
/// too, so that no task passes one that the policy had put before it.
class Proposals {
 public:
  Proposals(ReadyTasks& ready, const Workers& workers, Allocations& allocations, Attempts& attempts,
            Successors& successors, Preemptions& preemptions, Lender& lender,
            const WorkerHealth& health, News& news)
      : ready_(ready),
        workers_(workers),
        allocations_(allocations),
        attempts_(attempts),
        successors_(successors),
        preemptions_(preemptions),
        lender_(lender),
        health_(health),
        news_(news) {}

  void place(Proposal& proposal, TimePoint now);
  /// Returns how long ready tasks have waited for passes since the last call.
  Delays take_delays() { return std::exchange(delays_, {}); }

 private:
  /// Returns why the placement must be refused, if it must. `job` is null if it is unknown.
  std::optional<Refusal> check(const Proposal::Placement& placement, const ReadyJob* job,
                               const Proposal& proposal, TimePoint now) const;
  void commit(Proposal::Placement& placement, ReadyJob& job, TimePoint now);
  /// Makes the attempt that of a child's job.
  void make_lease(Attempt& attempt, const Nesting& child) const;
  /// Counts that those tasks have waited since `since`, beside the room that they now get.
  void count_delay(std::int64_t tasks, TimePoint since, TimePoint now);

  ReadyTasks& ready_;
  const Workers& workers_;
  Allocations& allocations_;
  Attempts& attempts_;
  Successors& successors_;
  Preemptions& preemptions_;
  Lender& lender_;
  const WorkerHealth& health_;
  News& news_;

  Delays delays_;
  TimePoint delays_counted_until_{};
};

}  // namespace rota::resource
