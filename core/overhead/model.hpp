// What an instance's accounts say of its work so far, and of work to come. `docs/overhead.md` has
// the formula.
#pragma once

#include <string_view>
#include <vector>

#include "core/model/activity.hpp"
#include "core/model/worker_info.hpp"

namespace rota::overhead {

/// An actor's busy time. The journal's leaves out its commits, which any number of tasks share.
double busy_s_of(Lane actor, const Account& account);
/// The term that most of the actor's time belongs to.
Term term_of(Lane actor);
/// The actor that was busy for most of the time in which ready tasks waited beside free room, if
/// that waiting comes to a tenth of the tasks' run time.
std::optional<Lane> saturated_actor(const Account& account);
/// Whether the tasks' summed run time is under ten times Rota's own.
bool has_much_overhead(const Account& account);
/// Whether it has much overhead, or a saturated actor.
bool is_scheduling_bound(const Account& account);
const char* verdict_of(const Account& account);
Term largest_term(const Costs& costs);
Work largest_part(const Costs& costs, Term term);

/// Equal tasks, all submitted at once.
struct Campaign {
  std::int64_t tasks = 0;
  Duration runtime{};
  std::int64_t slots = 0;
  std::int64_t fan_out = 0;  ///< The children that it is spread over, if any.
};

struct Prediction {
  double makespan_s = 0;
  double efficiency = 0;        ///< The share of the slots' time that goes to `runtime`.
  std::string_view limit;       ///< `slots`, `cpu`, `parent`, or the lane that is never idle.
  std::optional<Term> term;     ///< Whose cost that is; unset if it is the tasks' own.
  double shortest_task_s = 0;   ///< That keeps 90% efficiency, in a long run on those slots.
  double most_tasks_per_s = 0;  ///< On any number of slots.
};

/// The real cores behind that many slots, on these workers or on more like them.
double cores_behind(std::int64_t slots, const std::vector<WorkerInfo>& workers);
/// `measured` must have a task.
Prediction predict(const Account& measured, const Campaign& work, double cores);

}  // namespace rota::overhead
