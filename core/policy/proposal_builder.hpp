#pragma once

#include <utility>

#include "core/messages/scheduling.hpp"

namespace rota::policy {

/// Collects what passes decide into the next proposal to the resource actor.
/// Invariant: no two placements get the same attempt id, in this epoch or in any other.
class ProposalBuilder {
 public:
  void begin_epoch(std::uint64_t epoch) { latest_attempt_ = attempt_id(epoch, 0); }

  /// Adds the placement with a new attempt id, and returns that id.
  AttemptId place(Proposal::Placement&& placement) {
    latest_attempt_ = AttemptId{raw(latest_attempt_) + 1};
    placement.attempt = latest_attempt_;
    proposal_.placements.push_back(std::move(placement));
    return latest_attempt_;
  }
  /// Asks for the successors that are queued on the worker to be taken back.
  void recall(WorkerId worker) { proposal_.recalls.push_back(worker); }
  void preempt(Proposal::Preemption&& preemption) {
    proposal_.preemptions.push_back(std::move(preemption));
  }

  AttemptId latest_attempt() const { return latest_attempt_; }
  Proposal take() { return std::exchange(proposal_, {}); }

 private:
  Proposal proposal_;
  AttemptId latest_attempt_{};
};

}  // namespace rota::policy
