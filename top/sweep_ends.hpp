#pragma once

#include <deque>

#include "core/messages/watching.hpp"

namespace rota::top {

/// Works out when running sweeps should end, if they keep the room that they have.
class SweepEnds {
 public:
  /// Call this with each new overview. It forgets the sweeps that no longer run.
  void observe(const Overview& overview, WallTime now);

  /// Returns nothing for a sweep that does not run, or of which no task has completed yet.
  std::optional<WallTime> of(const Overview::Job& sweep, WallTime now) const;

 private:
  struct Sample {
    WallTime time{};
    std::int64_t ended = 0;
  };

  std::optional<Duration> time_left_at_recent_pace(const TaskRow& sweep) const;

  std::map<JobId, std::deque<Sample>> samples_;
};

}  // namespace rota::top
