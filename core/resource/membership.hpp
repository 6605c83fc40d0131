#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <deque>
#include "core/resource/slices.hpp"
#include "core/resource/successors.hpp"
#include "core/resource/tenancy.hpp"

namespace rota::resource {

/// Lets workers join, come back and leave, and settles what that means for their attempts. Every
/// kind of recovery takes the same path: the worker lists what it holds in a `Hello`, and
/// `reconcile` compares that with the allocations.
/// Invariants: `Workers` and `Allocations` know the same workers with the same capacities, and no
/// rank is left running on a worker that has gone.
class Membership {
 public:
  Membership(Sessions& sessions, Workers& workers, Allocations& allocations, Attempts& attempts,
             Successors& successors, Slices& slices, Tenancy& tenancy)
      : sessions_(sessions),
        workers_(workers),
        allocations_(allocations),
        attempts_(attempts),
        successors_(successors),
        slices_(slices),
        tenancy_(tenancy) {}

  /// Applies the settings, and takes over the workers of the last epoch.
  void begin(const Begin& begin, TimePoint now);
  /// Lists the attempts that each worker may hold, and omits a worker that may hold unknown ones.
  Holdings holdings() const;
  /// Marks a worker as accounted for if the journal has all that the last epoch listed for it.
  void account_for(const Holdings& before);
  void configure(const Settings& settings, TimePoint now);

  /// Decides whether an unknown worker may join, and returns its registration if it may. A worker
  /// that has the same name and is not in session is removed to make way.
  std::optional<WorkerInfo> consider(const Hello& hello, TimePoint now, Outbox& out);
  /// Registers a worker that `consider` has accepted.
  void join(const WorkerInfo& info, TimePoint now, Outbox& out);
  /// Answers a registered worker's `Hello`. If that opens a session, it is reconciled first.
  void on_hello(Hello& hello, TimePoint now, Outbox& out);

  /// Returns whether the report is the next of the worker's session, and so must be applied.
  bool accept_report(WorkerId id, const Report& report, TimePoint now, Outbox& out);
  void on_presence(WorkerId id, Report::Presence presence, TimePoint now, Outbox& out);
  /// Lets a slice go that holds nothing, once no attempt there awaits the journal.
  void on_goodbye(WorkerId id, std::uint64_t session, TimePoint now, Outbox& out);
  void on_disconnected(WorkerId id, bool certainly_dead, TimePoint now, Outbox& out);
  /// The caller is answered once the drained workers have returned their successors, at every
  /// level.
  void set_drained(const Caller& caller, const SetDrained& request, TimePoint now);

  /// Goes on with the drains that all descendants have applied. Returns the next deadline.
  TimePoint advance_drains(TimePoint now);
  void remove_silent_workers(TimePoint now, Outbox& out);
  /// In a child, removes the workers whose leases have ended.
  void remove_lost_slices(TimePoint now, Outbox& out);

  void check_invariants() const;

 private:
  struct PendingDrain {
    Caller caller;
    std::vector<AttemptId> attempts;
    TimePoint deadline{};
  };

  /// Makes sure that the worker's name is free, and returns false if it cannot be had now.
  bool claim_name(WorkerInfo& info, std::uint64_t session, TimePoint now, Outbox& out);
  /// Corrects the times that an earlier scheduler gave the worker and its attempts.
  void move_to_own_clock(Hello& hello, TimePoint now);
  void reconcile(WorkerId id, std::span<Hello::Held> held, TimePoint now);
  void adopt_unknown(WorkerId id, Attempt&& attempt, TimePoint now);
  /// Repeats the orders about a known attempt that the worker has missed.
  void catch_up(WorkerId id, Allocation& allocation, const Hello::Held& held, TimePoint now);
  /// `why` completes a sentence for the log that begins with the worker's name.
  void remove(WorkerId id, std::string_view why, TimePoint now, Outbox& out);

  Sessions& sessions_;
  Workers& workers_;
  Allocations& allocations_;
  Attempts& attempts_;
  Successors& successors_;
  Slices& slices_;
  Tenancy& tenancy_;
  /// These clients have asked for a drain, which some descendant has yet to apply.
  std::deque<PendingDrain> drains_;
};

}  // namespace rota::resource
