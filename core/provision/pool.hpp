// Decides when to ask a batch system for workers, and when to let them go.
#pragma once

#include <map>
#include <set>

#include "core/messages/requests.hpp"

namespace rota::provision {

/// One of the batch system's jobs, which runs one worker.
struct Pilot {
  enum class Phase : std::uint8_t { queued, running, suspended, ending };

  std::string id;
  Phase phase = Phase::queued;
  std::string obstacle;  ///< Why it is queued, unless it only waits for its turn.
};

struct PoolRules {
  std::string name;
  std::int64_t most = 1;
  Resources size;  ///< Of each worker. What is not stated is `ample_bytes`.
  Duration lifetime = endless;
  Duration idle{};           ///< After which a pilot that is not needed goes.
  Duration first_backoff{};  ///< It doubles with each failure, until a worker joins.
  Labels labels;
  Taints taints;

  std::string worker_of(const std::string& pilot) const { return name + "-" + pilot; }
};

/// It keeps little, since the batch system and the instance say anew each time how things stand. So
/// it takes over the pilots of an earlier process, and replaces one that has vanished.
class Pool {
 public:
  struct Moves {
    std::int64_t requests = 0;
    std::vector<std::string> cancels;   ///< Pilots without a worker.
    std::vector<std::string> releases;  ///< Pilots whose worker is idle. Drain it first.
    std::vector<std::string> notices;
  };

  explicit Pool(PoolRules rules) : rules_(std::move(rules)) {}

  Moves review(const std::vector<Pilot>& pilots, const WorkerList& workers, const Demand& demand,
               TimePoint now);
  void on_requested(const std::string& pilot) { unjoined_.emplace(pilot, never); }
  /// Returns how long it will now ask for nothing.
  Duration on_failure(TimePoint now);

 private:
  struct Need {
    std::int64_t workers = 0;
    Duration longest{};  ///< Of the tasks with a limit.
  };

  Need need_for(const Demand& demand, Moves& moves);
  /// Whether a pilot without a worker may still bring one.
  bool is_on_its_way(const Pilot& pilot, TimePoint now, Moves& moves);
  void notice_obstacles(const std::vector<Pilot>& pilots, Moves& moves);
  void notice_vanished(const std::vector<Pilot>& pilots, TimePoint now, Moves& moves);

  PoolRules rules_;
  std::map<std::string, TimePoint> unjoined_;  ///< Since when each has run; `never` while queued.
  std::set<std::string> joined_;
  int failures_ = 0;
  TimePoint quiet_until_ = TimePoint::min();
  TimePoint surplus_since_ = never;
  std::set<std::string> obstacles_;  ///< Those of the last review, which have been reported.
  std::set<Request> misfits_;        ///< Those of the last review, which have been reported.
};

}  // namespace rota::provision
