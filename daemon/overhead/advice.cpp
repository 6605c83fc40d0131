#include "daemon/overhead/advice.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/output/terminal.hpp"
#include "core/model/text.hpp"
#include "daemon/overhead/snapshot.hpp"

namespace rota::daemon {
namespace {

// A period with fewer tasks and less overhead than this is too small to judge.
constexpr std::int64_t few_tasks = 50;
constexpr double trifling_s = 0.25;
/// This is the `queue-depth` of the preset `htc`.
constexpr std::int64_t htc_depth = 32;

/// Returns the shortest run time with which tasks keep the present slots 90% busy.
double shortest_task_s(const actors::Snapshot& snapshot) {
  const auto slots = std::max<std::int64_t>(present_slots(snapshot), 1);
  return predict_from(snapshot, {.tasks = 1, .slots = slots}).shortest_task_s;
}

std::string longer_tasks(const actors::Snapshot& snapshot) {
  const auto slots = std::max<std::int64_t>(present_slots(snapshot), 1);
  return fmt::format(
      "give each task more items, so that it runs for {} or more, which keeps {} 90% busy",
      cost_text(shortest_task_s(snapshot)), counted(slots, "slot"));
}

std::string advice_on_passes(const Settings& settings) {
  std::string advice;
  if (settings.number("reservation-depth") > 1) advice += "lower `reservation-depth`, or ";
  if (settings.number("queue-depth", unlimited) > htc_depth && settings.preset != "fcfs")
    return advice +
           fmt::format(
               "look at fewer jobs in each pass, with `rota preset use htc` (queue-depth={})",
               htc_depth);
  if (settings.duration("batch-window") == Duration{})
    return advice + "have events share passes, with `--set batch-window=10ms`";
  return advice + "share the work among several instances";
}

/// Says how to shrink one part of the overhead.
std::string remedy_for(Work part, const actors::Snapshot& snapshot) {
  const auto& account = snapshot.accounts.period->all;
  const auto& status = snapshot.status;
  const bool waits_for_disk =
      2 * in_seconds(account.commit_time) > account.costs.busy_s(Term::queue);
  if (part == Work::submit)
    return "submit many tasks at once, with --array, --each-line or --file, since each `rota "
           "submit` waits for a commit of its own";
  switch (term_of(part)) {
    case Term::queue:
      return waits_for_disk
                 ? fmt::format(
                       "a commit takes {}, so keep the instance's folder on a fast local disk "
                       "(--dir), or {}",
                       cost_text(in_seconds(account.commit_time) /
                                 static_cast<double>(account.commits)),
                       longer_tasks(snapshot))
                 : "share the work among several instances, or " + longer_tasks(snapshot);
    case Term::schedule: return advice_on_passes(status.settings);
    case Term::execution: return longer_tasks(snapshot);
    case Term::framework: break;
  }
  if (part == Work::control)
    return "ask less often: `rota wait` costs less than polling `rota jobs` or `rota status`";
  if (status.site.split)
    return "start without --split, so that the actors pass messages without encoding them";
  return "share the work among several instances, or " + longer_tasks(snapshot);
}

}  // namespace

std::string cost_text(double seconds) {
  if (seconds <= 0) return "0";
  if (seconds >= 100) {
    const double years = seconds / in_seconds(std::chrono::years{1});
    return years >= 100 ? fmt::format("{:.3g} years", years)
                        : cli::elapsed_text_of_seconds(seconds);
  }
  const char* unit = "s";
  for (const char* smaller : {"ms", "µs"}) {
    if (seconds >= 1) break;
    seconds *= 1e3;
    unit = smaller;
  }
  return fmt::format("{:.{}f}{}", seconds, (seconds < 10 ? 1 : 0) + (seconds < 100 ? 1 : 0), unit);
}

std::string actor_text(std::string_view name) {
  return fmt::format("the {}{}", name, name == "hub" ? "" : " actor");
}

std::string verdict_text(const Account& account) {
  if (account.tasks == 0 && account.compute == Duration{}) return "none, since no task has run";
  const double busy_s = account.costs.busy_s();
  const double ratio = busy_s > 0 ? in_seconds(account.compute) / busy_s : 0;
  if (const auto actor = overhead::saturated_actor(account)) {
    const double waited_s = in_seconds(account.delays.elapsed);
    return fmt::format(
        "{} ({} was busy for {}, and ready tasks waited beside free room for {}; tasks ran {:.{}f} "
        "times as long as Rota was busy)",
        overhead::verdict_of(account), actor_text(name_of(*actor)),
        cost_text(overhead::busy_s_of(*actor, account)), cost_text(waited_s), ratio,
        ratio < 100 ? 1 : 0);
  }
  return fmt::format("{} (tasks ran {:.{}f} times as long as Rota was busy; the line is at 10)",
                     overhead::verdict_of(account), ratio, ratio < 100 ? 1 : 0);
}

std::string advice_for(const actors::Snapshot& snapshot) {
  const auto& period = *snapshot.accounts.period;
  if (period.all.tasks == 0) return "None yet: no task has ended in this time.";
  const auto term = overhead::largest_term(period.all.costs);
  const auto part = overhead::largest_part(period.all.costs, term);
  const auto cause = fmt::format("largest term is {}, mostly {}", name_of(term), name_of(part));
  if (!overhead::is_scheduling_bound(period.all))
    return fmt::format(
        "Rota's overhead does not hold this work back; `rota why` says what waiting jobs lack. Its "
        "{}.",
        cause);
  if (period.all.tasks < few_tasks && period.all.costs.busy_s() < trifling_s)
    return fmt::format(
        "The {}, but that is too little to matter, and these are too few tasks to judge by.",
        cause);
  const auto actor = overhead::saturated_actor(period.all);
  if (actor && !overhead::has_much_overhead(period.all)) {
    const auto own_part = overhead::largest_part(period.all.costs, overhead::term_of(*actor));
    return fmt::format("Tasks wait for {}, which does one thing at a time: {}.",
                       actor_text(name_of(*actor)), remedy_for(own_part, snapshot));
  }
  if (in_seconds(period.all.compute) / static_cast<double>(period.all.tasks) >=
      shortest_task_s(snapshot))
    return fmt::format(
        "The {}, but the tasks are long enough: the rest is starting up, idling and requests, "
        "which --since can leave out.",
        cause);
  return fmt::format("The {}: {}.", cause, remedy_for(part, snapshot));
}

}  // namespace rota::daemon
