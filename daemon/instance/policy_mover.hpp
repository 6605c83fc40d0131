#pragma once

#include <memory>
#include <string>

#include "core/resource/policy_seat.hpp"

namespace rota::daemon {

/// Carries the place of a child's policy actor from one epoch to the next.
/// Invariant: after a failure on a worker, the actor stays on the head for a pause, which doubles
/// with each failure in a row. So workers that cannot run it cost ever fewer epochs.
class PolicyMover {
 public:
  explicit PolicyMover(bool wants_a_worker) : place_{.wants_a_worker = wants_a_worker} {}

  /// Makes the resource actor of the next epoch, which must end before `on_epoch_ended` is called.
  std::unique_ptr<Machine> make_allocator();
  /// Sets the place for the next epoch. Without a move to a worker, that is the head.
  void on_epoch_ended(const std::optional<PolicyMove>& asked, TimePoint now);

  const resource::PolicyPlace& place() const { return place_; }
  bool is_on_a_worker() const { return place_.slice != WorkerId{}; }
  /// Returns an empty name while the actor is on the head.
  const std::string& worker_name() const { return worker_name_; }

 private:
  resource::PolicyPlace place_;
  resource::Holdings last_holdings_;
  std::string worker_name_;
  TimePoint arrived_at_{};
  Duration pause_{};
};

}  // namespace rota::daemon
