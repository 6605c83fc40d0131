#pragma once

#include "core/resource/needs.hpp"

namespace rota::resource {

/// Owns the parts that deal with leases, on both sides: those that this instance gives to its
/// children, and those that it has from its parent. It fixes the order in which they act.
/// Invariant: room goes back to the parent before the policy hears that it is free.
class Tenancy {
 public:
  Tenancy(ReadyTasks& ready, Sessions& sessions, Workers& workers, Allocations& allocations,
          Attempts& attempts, const Preemptions& preemptions, Slices& slices,
          MissingParts& missing_parts, News& news)
      : workers_(workers),
        slices_(slices),
        missing_parts_(missing_parts),
        news_(news),
        leases_(sessions, workers, allocations, attempts, news),
        terms_(sessions, workers, allocations, leases_),
        lender_(ready, missing_parts, workers, allocations, leases_, terms_, news),
        borrower_(sessions, workers, allocations, preemptions, slices, news),
        evictor_(workers, allocations, attempts, leases_, slices),
        needs_(ready, missing_parts, workers, allocations, slices, lender_, borrower_, evictor_,
               terms_) {}

  Leases& leases() { return leases_; }
  Lender& lender() { return lender_; }
  Borrower& borrower() { return borrower_; }

  void on_need(InstanceId child, LeaseNeed&& need);
  void on_terms(LeaseTerms&& terms, TimePoint now);
  /// Takes in the changes to leases and slices that a worker reports.
  void on_report(WorkerId worker, const Report& report, TimePoint now);
  /// Does all the work that the events have left, and returns when to call it again.
  TimePoint advance(TimePoint now, Outbox& out);

  /// Returns whether every descendant knows which of its workers are closed.
  bool do_children_know_their_leases() const { return terms_.are_all_confirmed(); }

 private:
  const Workers& workers_;
  Slices& slices_;
  MissingParts& missing_parts_;
  News& news_;

  // Each part uses only those that are declared before it.
  Leases leases_;
  ChildTerms terms_;
  Lender lender_;
  Borrower borrower_;
  Evictor evictor_;
  Needs needs_;
};

}  // namespace rota::resource
