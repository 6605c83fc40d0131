#pragma once

#include <rota/sizes.hpp>
#include <set>
#include <unordered_map>

namespace rota::plugin {

/// Gathers room for more tasks of a group that is stuck below its share. A reservation cannot do
/// that: it waits for the end of one of the group's own tasks, which is soonest, while narrower
/// tasks of other groups take all the other room as it comes free.
class Gathering {
 public:
  /// Chooses a worker for each node of so many further tasks like the job's.
  Gathering(const Pass& pass, Job* job, std::int64_t tasks);

  void begin_pass() { withheld_.clear(); }
  /// Returns a slot that starts now, and that takes none of the room which is being gathered. If
  /// the job has only such room, it gives that reason to `rota why`.
  std::optional<Slot> fit_now(Pass& pass, Job* job);

 private:
  Sizer sizer_;
  std::string group_;
  Size need_;
  /// By these times, the other groups' limits will have made the room on each of the workers.
  std::unordered_map<Worker, Time> due_;
  std::set<std::uint64_t> withheld_;  ///< These shapes have found no slot in the present pass.
};

}  // namespace rota::plugin
