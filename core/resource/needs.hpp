#pragma once

#include <optional>
#include <vector>

#include "core/resource/borrower.hpp"
#include "core/resource/evictor.hpp"

namespace rota::resource {

/// Tells a child's parent what the child needs, and which terms it has applied.
///
/// An elastic child asks for a lease of the size of each waiting task. Its parent knows nothing of
/// its tags, its time limits or its policy. So the request rules out each worker on which the child
/// has seen that the task cannot start.
///
/// Invariant: the parent's latest message from this child is the one that is kept here.
class Needs {
 public:
  Needs(ReadyTasks& ready, const MissingParts& missing_parts, const Workers& workers,
        const Allocations& allocations, const Slices& slices, const Lender& lender,
        const Borrower& borrower, const Evictor& evictor, const ChildTerms& child_terms)
      : ready_(ready),
        missing_parts_(missing_parts),
        workers_(workers),
        allocations_(allocations),
        slices_(slices),
        lender_(lender),
        borrower_(borrower),
        evictor_(evictor),
        child_terms_(child_terms) {}

  /// Returns the first tasks that wait, of this instance and of its elastic children.
  std::vector<WaitingTasks> waiting() const;
  /// Has the need sent again, since the parent has repeated its terms.
  void repeat() { due_ = {}; }
  /// Sends the need if it has changed or may have been lost, and returns when to call it again.
  TimePoint send(const std::vector<WaitingTasks>& waiting, TimePoint now, Outbox& out);

 private:
  /// Says whether a successor may still start on a lease that the parent has drained.
  bool may_start_on_closed_lease() const;
  /// Returns the workers on which the task could not start even if they had room.
  std::vector<std::string> unusable_workers(const Request& task, TimePoint now) const;
  /// Asks for the rest of what a fraction of a GPU needs, where a GPU that is held has room for it.
  void ask_beside_used_gpus(const WaitingTasks& tasks, const Request& lease, LeaseNeed& need) const;
  void ask_for(const WaitingTasks& tasks, TimePoint now, LeaseNeed& need) const;

  ReadyTasks& ready_;
  const MissingParts& missing_parts_;
  const Workers& workers_;
  const Allocations& allocations_;
  const Slices& slices_;
  const Lender& lender_;
  const Borrower& borrower_;
  const Evictor& evictor_;
  const ChildTerms& child_terms_;

  LeaseNeed sent_;
  TimePoint changed_at_{};
  TimePoint due_{};
};

}  // namespace rota::resource
