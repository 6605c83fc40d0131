// The overhead model. From an instance's accounts it judges the work so far, and predicts work to
// come. `docs/reference/overhead.md` has the formula.
#pragma once

#include <string_view>
#include <vector>

#include "core/model/activity.hpp"
#include "core/model/worker_info.hpp"

namespace rota::overhead {

/// Returns an actor's busy time. The journal's leaves out its commits, which many tasks can share.
double busy_s_of(SerialUnit actor, const Account& account);
/// Returns the term that most of the actor's time belongs to.
Term term_of(SerialUnit actor);
/// Returns the actor that was busy for most of the time in which ready tasks waited beside free
/// room, if that waiting comes to a tenth of the tasks' run time.
std::optional<SerialUnit> saturated_actor(const Account& account);
/// Returns whether the tasks' summed run time is under ten times Rota's own.
bool has_much_overhead(const Account& account);
/// Returns whether the account shows much overhead, or a saturated actor.
bool is_scheduling_bound(const Account& account);
const char* verdict_of(const Account& account);
Term largest_term(const Costs& costs);
Work largest_part(const Costs& costs, Term term);

/// The work that is to be predicted. Its tasks are equal, and are all submitted at once.
struct Campaign {
  std::int64_t tasks = 0;
  Duration runtime{};
  std::int64_t slots = 0;    ///< So many of its tasks can run at once.
  std::int64_t fan_out = 0;  ///< It is spread over so many children, or not at all if this is 0.
};

struct Prediction {
  double makespan_s = 0;
  double efficiency = 0;  ///< This share of the slots' time goes to `runtime`.
  /// This names what limits the rate: `slots`, `cpu`, `parent`, or the unit that is never idle.
  std::string_view limit;
  /// This is the term whose cost sets that limit. It is unset if the tasks' own run time does.
  std::optional<Term> term;
  /// Tasks of this length keep 90% efficiency, in a long run on those slots.
  double shortest_task_s = 0;
  double most_tasks_per_s = 0;  ///< No number of slots gives a higher rate.
};

/// Returns how many real cores serve that many slots, on these workers or on more like them.
double cores_behind(std::int64_t slots, const std::vector<WorkerInfo>& workers);
/// `measured` must have at least one task, and `work` at least one slot.
Prediction predict(const Account& measured, const Campaign& work, double cores);

}  // namespace rota::overhead
