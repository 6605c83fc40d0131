#pragma once

#include <optional>
#include <string>
#include <vector>

#include <set>
#include "core/resource/pool.hpp"

namespace rota::resource {

/// Follows the free room on the workers through one round of `fair_order`. It only tells which
/// requests are worth offering, and where room must be left alone. The policy does the placing.
/// Invariant: room that gathers for one task is given to no later one.
class RoomPlan {
 public:
  RoomPlan(const Workers& workers, const Allocations& allocations, const Pool& pool);

  /// Takes the room for one task, unless there is none.
  bool take(const Request& request);
  /// Sets free room aside for one task, on the workers that lack the least. Returns the number of
  /// that gathering, or nothing if no free room is of use to the task.
  std::optional<std::size_t> gather(const Request& request);

  /// Returns the request with a rule that keeps it to the workers of that gathering, if that has
  /// all its nodes, or else off the room that gathers for others.
  Request restrict(const Request& request, std::optional<std::size_t> gathering) const;
  /// Returns the thousandths of CPUs that are idle for the sake of that gathering.
  std::int64_t idle_cpus_of(std::size_t gathering) const {
    return gatherings_[gathering].idle_cpus;
  }

 private:
  /// Describes a worker that has free CPUs.
  struct Space {
    const Worker* worker = nullptr;
    Resources free;
    Resources left;    ///< No turn has taken this, and it gathers for none.
    Resources usable;  ///< This gathers for no turn.
    /// This is free or with elastic children, and no gathering counts on it. It is worked out when
    /// it is first needed.
    std::optional<Resources> reclaimable;
  };
  struct Gathering {
    std::vector<std::string> workers;
    std::int64_t idle_cpus = 0;
  };

  Resources& reclaimable_on(Space& space) const;

  const Allocations* allocations_;
  std::vector<Space> spaces_;
  std::size_t first_with_room_ = 0;
  std::set<std::size_t> gathering_spaces_;
  std::vector<Gathering> gatherings_;
};

}  // namespace rota::resource
