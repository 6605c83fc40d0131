// Books each busy instant of each thread of this process to exactly one part of the overhead.
#pragma once

#include <functional>

#include "core/model/activity.hpp"

namespace rota::os {

/// While one lives, its thread's time goes to `work`, and not to the one that it is inside of.
/// It costs two readings of the monotonic clock.
class Busy {
 public:
  struct Booking {
    std::optional<Work> work;
    Lane lane = Lane::other;
  };
  /// Books nothing on a thread that is not being measured, such as a replay's.
  struct Within {
    Work work;
  };

  Busy(Work work, Lane lane);
  /// In the lane of the one that it is inside of.
  explicit Busy(Work work);
  explicit Busy(Within within);
  /// For a thread that waits for something to do.
  explicit Busy(std::nullopt_t idle);
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy();

  /// From now on, the innermost one of this thread books this.
  static void turn_to(Work work);

 private:
  Booking outer_;
};

/// Lets `change` add to what this process has done. From any thread.
void count_activity(const std::function<void(Activity&)>& change);
/// This process's costs since the last call. CPU time that no `Busy` covers, which is that of the
/// libraries' own threads and of waking up, goes to `framework`.
Costs take_costs();
/// Those, and all that was counted since the last call.
Activity take_activity();

}  // namespace rota::os
