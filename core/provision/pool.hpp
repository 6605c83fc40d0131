// The logic of `rota provision`, which decides when to ask a batch system for workers, and when to
// let them go.
#pragma once

#include <map>
#include <set>

#include "core/messages/requests.hpp"

namespace rota::provision {

/// A *pilot* is one of the batch system's jobs, and runs one worker. Users see it as an allocation.
struct Pilot {
  enum class Phase : std::uint8_t { queued, running, suspended, ending };

  std::string id;
  Phase phase = Phase::queued;
  std::string obstacle;  ///< This says why it is queued, unless it only waits for its turn.
};

/// The options of `rota provision` that the decisions depend on.
struct PoolRules {
  std::string name;
  std::int64_t most = 1;  ///< There are never more pilots than this.
  Resources
      size;  ///< Each worker has this. An amount that the user has not stated is `ample_bytes`.
  Duration lifetime = endless;
  Duration idle{};           ///< A pilot goes once it has not been needed for this long.
  Duration first_backoff{};  ///< This pause follows a failure, and doubles with each next one.
  Labels labels;
  Taints taints;

  /// Returns the name of the pilot's worker.
  std::string worker_of(const std::string& pilot) const { return name + "-" + pilot; }
};

/// Keeps as many pilots as the waiting tasks need. It remembers little, since the batch system and
/// the instance say how things stand at each review. So it takes over the pilots of an earlier
/// process, and replaces one that has vanished.
/// Invariant: it never asks for a pilot that would make them more than `PoolRules::most`.
class Pool {
 public:
  /// This is what the caller is to do after a review.
  struct Moves {
    std::int64_t requests = 0;          ///< It asks for so many new pilots.
    std::vector<std::string> cancels;   ///< It cancels these pilots, which have no worker.
    std::vector<std::string> releases;  ///< It drains these pilots' idle workers, and ends them.
    std::vector<std::string> notices;   ///< It logs these.
  };

  explicit Pool(PoolRules rules) : rules_(std::move(rules)) {}

  Moves review(const std::vector<Pilot>& pilots, const WorkerList& workers, const Demand& demand,
               TimePoint now);
  void on_requested(const std::string& pilot) { unjoined_.emplace(pilot, never); }
  /// Notes that a pilot has brought no worker, and returns for how long no other is requested.
  Duration on_failure(TimePoint now);

 private:
  struct Need {
    std::int64_t workers = 0;
    Duration longest_task{};  ///< Tasks without a limit do not count for this.
  };

  /// Notes that the pilot's worker is there, and learns its real size and lifetime.
  void on_worker_seen(const Pilot& pilot, const WorkerInfo& worker, TimePoint now);
  /// Returns whether a pilot without a worker may still bring one, and otherwise cancels it.
  bool is_on_its_way(const Pilot& pilot, TimePoint now, Moves& moves);
  void report_vanished(const std::vector<Pilot>& pilots, TimePoint now, Moves& moves);
  void report_obstacles(const std::vector<Pilot>& pilots, Moves& moves);
  /// Returns what the tasks need that the pool's workers could run, and reports the others.
  Need need_for(const Demand& demand, Moves& moves);
  bool could_run(const Request& request) const;
  /// Cancels the newest queued pilots, once there has been a surplus for long enough.
  void cancel_surplus(std::int64_t surplus, const std::vector<const Pilot*>& coming, TimePoint now,
                      Moves& moves);

  PoolRules rules_;
  /// For each pilot whose worker is awaited, this says since when it has run, or `never`.
  std::map<std::string, TimePoint> unjoined_;
  std::set<std::string> joined_;
  int failures_ = 0;  ///< It counts the failures since a worker last joined.
  TimePoint quiet_until_ = TimePoint::min();
  TimePoint surplus_since_ = never;
  // These two hold what the last review has found, so that it is not reported again.
  std::set<std::string> obstacles_;
  std::set<Request> misfits_;
};

}  // namespace rota::provision
