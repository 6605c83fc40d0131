// Measures this process's overhead. Each busy instant of each thread is charged to exactly one kind
// of work.
#pragma once

#include <functional>

#include "core/model/activity.hpp"

namespace rota::os {

/// While a `Busy` lives, its thread's time is charged to its work, and not to that of any `Busy`
/// around it. It costs two readings of the monotonic clock.
class Busy {
 public:
  /// Says what a thread's time is being charged to. The work is unset while the thread is idle.
  struct Charge {
    std::optional<Work> work;
    SerialUnit unit = SerialUnit::other;
  };
  /// Asks for a `Busy` that counts only inside another. So it measures nothing on a thread that is
  /// not being measured, such as a replay's.
  struct Within {
    Work work;
  };

  Busy(Work work, SerialUnit unit);
  /// Changes only the work, and keeps the serial unit of the `Busy` around it.
  explicit Busy(Work work);
  explicit Busy(Within within);
  /// Charges nothing, for a thread that waits for something to do.
  explicit Busy(std::nullopt_t idle);
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy();

  /// Makes this thread's innermost `Busy` charge to this work from now on.
  static void turn_to(Work work);

 private:
  Charge outer_;
};

/// Lets `change` add to the counts of what this process has done. Any thread may call it.
void count_activity(const std::function<void(Activity&)>& change);
/// Returns this process's costs since the last call. CPU time that no `Busy` covers, which is that
/// of the libraries' own threads and of waking up, goes to `framework`.
Costs take_costs();
/// Returns those costs, and all that was counted since the last call.
Activity take_activity();

}  // namespace rota::os
