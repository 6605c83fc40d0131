#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/resource/workers.hpp"

namespace rota::resource {

/// Says where the policy actor runs in one epoch, and where it may go next.
struct PolicyPlace {
  bool wants_a_worker = false;
  /// After a move, this is what the last epoch knew the slices to hold. The recovery need not wait
  /// for a slice that the parent cannot reach, if the journal has all of that.
  Holdings holdings_before;
  WorkerId slice{};         ///< This is 0 while the actor runs on the head.
  WorkerId address{};       ///< The actor's process on the slice dials the hub under this address.
  TimePoint stays_until{};  ///< The actor has failed on a worker, and stays on the head until then.
  std::map<std::string, TimePoint> not_before;  ///< The workers of these names have had it lately.
};

/// Chooses the worker that runs a child's policy actor under `--policy-on worker`, has it start the
/// actor, and notices when it can no longer run it. The actor always moves by way of the head,
/// where it also stays while the child has no worker to take it. Invariant: it asks for the end of
/// the epoch at most once.
class PolicySeat {
 public:
  PolicySeat(PolicyPlace place, Sessions& sessions, const Workers& workers)
      : place_(std::move(place)), sessions_(sessions), workers_(workers) {}

  void on_hello(const Hello& hello);
  void on_process_ended(WorkerId worker, const Result& result);
  /// Starts the actor or asks for its move, and returns when to call it again.
  TimePoint advance(TimePoint now, Outbox& out);

 private:
  bool can_host(const Worker& worker) const;
  TimePoint look_for_worker(TimePoint now, Outbox& out);
  TimePoint watch_host(TimePoint now, Outbox& out);
  void end_epoch(std::string why, PolicyMove move, Outbox& out);

  PolicyPlace place_;
  Sessions& sessions_;
  const Workers& workers_;

  TimePoint start_deadline_ = never;
  std::uint64_t session_ = 0;  ///< This is the latest session of the slice.
  /// A slice ends the actor's process together with the session in which it was ordered.
  std::optional<std::uint64_t> ordered_in_session_;
  std::optional<Result> result_;
  bool has_ended_epoch_ = false;
};

}  // namespace rota::resource
