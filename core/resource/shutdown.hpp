#pragma once

#include <optional>

#include "core/resource/attempts.hpp"

namespace rota::resource {

/// Carries out the queue's `Halt`. Under `keep_running` it only closes the workers. In the other
/// modes it waits until every attempt has ended and is recorded, which `requeue` hastens by
/// stopping them. It then dismisses the workers, and waits until they have gone.
/// Invariant: nothing is placed after a `Halt`, and the queue hears `Halted` once.
class Shutdown {
 public:
  Shutdown(Sessions& sessions, Workers& workers, const Allocations& allocations, Attempts& attempts)
      : sessions_(sessions), workers_(workers), allocations_(allocations), attempts_(attempts) {}

  /// A later call replaces the mode of an earlier one.
  void begin(StopMode mode, TimePoint now);
  /// Takes the next step, if a shutdown is under way and the last step is complete.
  void advance(Outbox& out);

 private:
  Sessions& sessions_;
  Workers& workers_;
  const Allocations& allocations_;
  Attempts& attempts_;

  std::optional<StopMode> mode_;
  bool is_complete_ = false;
};

}  // namespace rota::resource
