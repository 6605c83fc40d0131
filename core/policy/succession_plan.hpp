#pragma once

#include <unordered_map>

#include "core/model/succession.hpp"
#include "core/policy/backlog.hpp"

namespace rota::policy {

/// This says where a plugin allows successors.
enum class Succession : std::uint8_t {
  none,
  any_worker,
  in_order,  ///< They are allowed only where no task can start before one that is ahead of it.
};

/// Works out, from what a pass has left, which tasks the plugin would start on a worker as the
/// short tasks there end. One plan serves the end of one pass.
class SuccessionPlan {
 public:
  /// A worker gets successors only if it could still start them this much later.
  static constexpr Duration longest_stay_in_queue = std::chrono::seconds{10};

  /// A line is the waiting tasks, from those of `first` on, that are next for one place on a
  /// worker.
  struct Line {
    WaitingJob* first = nullptr;
    const WorkerView* worker = nullptr;
    TimePoint end_by = never;      ///< A task that runs any longer would delay a reservation.
    bool needs_limits = false;     ///< A task without a limit would take room that is claimed.
    bool needs_one_shape = false;  ///< Only tasks like the first keep to the reservations.

    /// Says whether a task that is planned to be so long may be queued now.
    bool has_time_for(Duration planned, TimePoint now) const {
      return !(needs_limits && planned == endless) &&
             after(now + longest_stay_in_queue, planned) <= end_by;
    }
  };

  SuccessionPlan(const Timeline& timeline, Backlog& backlog, Succession allowed)
      : workers_(timeline.workers()),
        claims_(timeline.claims()),
        backlog_(backlog),
        allowed_(allowed) {}

  /// Returns the line for the place that `like` takes, or nothing if another task could be next.
  std::optional<Line> line_for(WorkerId id, const Request& like);

 private:
  /// A job's first reservation on some worker begins at `from`.
  struct Holder {
    const WaitingJob* job = nullptr;
    TimePoint from{};
  };

  /// Returns the first job that could start if all the tasks in that place ended, or null.
  WaitingJob* first_for(const WorkerView& worker, const Request& like);
  /// Returns the jobs with a reservation on the worker, in their order.
  const std::vector<Holder>& holders_on(WorkerId worker);
  void respect_reservations(Line& line);

  const WorkerTable& workers_;
  const Claims& claims_;
  Backlog& backlog_;
  Succession allowed_;
  std::optional<std::unordered_map<WorkerId, std::vector<Holder>>> holders_;
};

}  // namespace rota::policy
