#include "cli/output/reasons.hpp"

#include <fmt/core.h>

#include "cli/output/describe.hpp"
#include "cli/output/terminal.hpp"
#include "client/task_rows.hpp"
#include "config/spelling.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

std::string amounts_text(const Resources& resources, const std::vector<std::string>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const auto& name : names)
    texts.push_back(amount_text(name, std::max<std::int64_t>(resources.amount_of(name), 0)));
  return config::join(texts, " and ");
}

/// Returns a text such as `job 3` or `jobs 3, 5`.
std::string jobs_text(const std::vector<JobRef>& ids) {
  if (ids.empty()) return "another job";
  return (ids.size() == 1 ? "job " : "jobs ") + ids_text(ids);
}

/// Names the constraint, with the way out if that is not obvious.
std::string constraint_text(const Explanation& why) {
  constexpr std::string_view taint = "the taint ";
  if (!why.objection.constraint.starts_with(taint)) return why.objection.constraint;
  return fmt::format("{} (see --tolerate)", why.objection.constraint);
}

std::string conflict_text(const Explanation& why) {
  if (why.objection.constraint.starts_with("--with"))
    return fmt::format("it has {}, and no such task runs where it could start",
                       why.objection.constraint);
  return fmt::format("it fits on worker {} now, but {} {} keeps it away from {}",
                     why.objection.worker, why.objection.is_shunned ? "their" : "its",
                     why.objection.constraint,
                     why.blocked_by.empty() ? "tasks that run" : jobs_text(why.blocked_by));
}

std::string room_text(const Request& request, const Explanation& why) {
  const auto need = amounts_text(request.each, why.lacking);
  const bool is_scattered = why.available.covers(request.each);
  const auto has =
      fmt::format("worker {} has {} free{}", why.worker, amounts_text(why.available, why.lacking),
                  is_scattered ? ", but in fractions of several devices" : "");
  if (request.nodes == 1) return fmt::format("it needs {}, and {}", need, has);
  return fmt::format("it needs {} on each of {} workers, and there is room on {}: {}", need,
                     request.nodes, why.workers_with_room, has);
}

std::string shortage_text(const Request& request, const Explanation& why) {
  if (why.is_disk_crowded)
    return fmt::format("the files of other tasks leave no disk for its own on worker {}",
                       why.worker);
  if (why.objection.constraint.empty()) return room_text(request, why);
  return fmt::format("{}; worker {} has room, but {} keeps it off", room_text(request, why),
                     why.objection.worker, constraint_text(why));
}

std::string misfit_text(const Request& request, const Explanation& why) {
  std::string text;
  if (!why.lasting_children.empty()) {
    std::vector<JobRef> children;
    children.reserve(why.lasting_children.size());
    for (const auto job : why.lasting_children) children.push_back({.job = job});
    return fmt::format(
        "it needs {}, which does not fit beside the children that have no time limit ({}); it "
        "holds up no other job",
        request_text(request), jobs_text(children));
  }
  if (!why.avoided_workers.empty()) {
    text =
        "too few workers are left that could run it, so only single tasks are tried on the others";
  } else if (!why.objection.constraint.empty() && why.ending_worker.empty()) {
    text =
        fmt::format("it needs {}, and {} keeps it off {} workers that could hold that, such as {}",
                    request_text(request), constraint_text(why),
                    why.workers_with_room > 0 ? "too many of the" : "the", why.objection.worker);
  } else if (why.workers_with_room > 0) {
    text = fmt::format("it needs {} workers with {} each, and only {} can hold that", request.nodes,
                       resources_text(request.least_worker()),
                       counted(static_cast<std::int64_t>(why.workers_with_room), "worker"));
  } else if (!why.ending_worker.empty()) {
    text = fmt::format(
        "it may take {}, with its grace, and {}every worker that is large enough ends too soon, "
        "such as {}",
        duration_text(request.planned()),
        why.parent ? "the lease of " + why.parent->path + " on " : "", why.ending_worker);
  } else if (!why.worker.empty()) {
    const bool is_for_inputs = why.available.covers(request.each);
    text = fmt::format("{} {}, and the closest worker, {}, has {} in all",
                       is_for_inputs ? "its inputs need" : "it needs",
                       amounts_text(request.least_worker(), why.lacking), why.worker,
                       amounts_text(why.available, why.lacking));
  } else {
    text = why.closed_workers.empty() ? "there is no worker (`rota worker` runs one)"
                                      : "no worker is taking tasks";
  }
  if (why.closed_workers.empty()) return text;
  return fmt::format("{}; {} could hold it, but {} drained or unreachable (see `rota workers`)",
                     text, config::join(why.closed_workers, ", "),
                     why.closed_workers.size() == 1 ? "is" : "are");
}

std::string parent_text(const WaitForParent& wait) {
  const auto& child = wait.path;
  const auto parent = Path{child}.parent_path().string();
  const auto terms = wait.elasticity.value_or(Elasticity{});
  const auto cause = [&]() -> std::string {
    switch (wait.why) {
      case ParentWait::none: return child + " is asking for room";
      case ParentWait::not_started:
        return fmt::format("{} is job {} there, which has yet to start{}", child, raw(wait.job),
                           wait.cause.empty() ? fmt::format(" (`rota --at {} why {}` says why)",
                                                            parent, raw(wait.job))
                                              : ": " + wait.cause);
      case ParentWait::limit:
        return fmt::format("{} has reached its limit of {}", child,
                           model::amounts_text(terms.limit));
      case ParentWait::share_is_lent:
        return fmt::format("{} is owed its share of {}, which comes back as other tasks end", child,
                           model::amounts_text(terms.share));
      case ParentWait::no_idle_room:
        return fmt::format("{} would have to borrow beyond {}, and no room is idle", child,
                           terms.share == Amounts{}
                               ? "what it has"
                               : "its share of " + model::amounts_text(terms.share));
      case ParentWait::no_worker_fits:
        if (!wait.cause.empty()) return wait.cause;
        return fmt::format(
            "no worker that takes tasks there could run the waiting tasks of {}, beside any fixed "
            "children",
            child);
      case ParentWait::grandparent:
        return parent + " is elastic too, and is waiting for room itself";
    }
    return {};
  }();
  return fmt::format("it waits for the parent, {}: {}", parent, cause);
}

std::string state_text(const TaskRow& task) {
  const auto state = client::state_of(task);
  if (state == State::running) return "it is running";
  if (!has_ended(state)) return "it is starting";
  const auto reason = reason_text(task);
  return fmt::format("it has ended as {}{}", name_of(state), reason.empty() ? "" : ": " + reason);
}

}  // namespace

std::string ids_text(const std::vector<JobRef>& ids) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> texts;
  for (std::size_t nth = 0; nth < std::min(ids.size(), most_shown); ++nth)
    texts.push_back(ids[nth].text());
  if (ids.size() <= most_shown) return config::join(texts, ", ");
  return fmt::format("{} and {}{} more", config::join(texts, ", "),
                     ids.size() >= most_blockers ? "at least " : "", ids.size() - most_shown);
}

std::string brief_reason(const Explanation& why) {
  std::string text{name_of(why.reason)};
  if (!why.objection.constraint.empty() && why.reason != Reason::resources) {
    text += " (" + why.objection.constraint + ")";
  } else if (why.reason == Reason::resources ||
             (why.reason == Reason::no_worker_fits && !why.lacking.empty() &&
              why.closed_workers.empty())) {
    text += " (" + config::join(why.lacking, ", ") + ")";
  }
  if (!why.child.empty()) text += " (" + why.child + ")";
  if (!why.avoided_workers.empty())
    text += " (avoids " + why.avoided_workers.front() +
            (why.avoided_workers.size() > 1 ? " and more)" : ")");
  if (why.interruption) text += fmt::format(" (was {})", name_of(why.interruption.cause));
  if (why.needs_own_limit) text += " (no --time)";
  if (!why.ending_worker.empty()) text += " (workers end too soon)";
  if (why.reserved && why.start) text += ", reserved for " + time_text(*why.start);
  return text;
}

std::string cause_text(const TaskRow& task, const Explanation& why) {
  const auto& request = why.request ? *why.request : task.options->request;
  switch (why.reason) {
    case Reason::held: return fmt::format("it is held until `rota release {}`", task.id.text());
    case Reason::dependency: return "it awaits " + jobs_text(why.blocked_by);
    case Reason::cancelling: return "it is being cancelled";
    case Reason::resources: return shortage_text(request, why);
    case Reason::no_worker_fits: return misfit_text(request, why);
    case Reason::constraint: return conflict_text(why);
    case Reason::parent: return parent_text(why.parent ? *why.parent : WaitForParent{});
    case Reason::order:
      if (!why.rule.empty()) return "it fits now, but " + printable(why.rule);
      return "it fits now, but must wait its turn" +
             (why.blocked_by.empty() ? "" : " behind " + jobs_text(why.blocked_by));
    case Reason::reservation:
      return fmt::format(
          "it fits on worker {} now, but would delay {}, {}", why.worker, jobs_text(why.blocked_by),
          why.objection.constraint.empty() ? "for which that room is kept"
                                           : "because of " + why.objection.constraint);
    case Reason::queue_depth:
      return fmt::format("a pass looks at only the first {} (queue-depth){}",
                         counted(why.depth, "waiting job"),
                         why.lacking.empty() ? "" : "; besides, " + shortage_text(request, why));
    case Reason::max_running:
      return fmt::format("its sweep runs at most {} at once", counted(why.depth, "task"));
    case Reason::submit_time: return "its job file gives it a later \"submit\" time";
    case Reason::recovering:
      return "the instance has restarted, and starts nothing until its workers have reported or "
             "timed out";
    case Reason::batch_window: return "it fits now, but batch-window puts off the next pass";
    case Reason::children:
      if (why.child.empty())
        return "it goes to the next child that has room for it (`rota tree` shows them)";
      if (!why.portion) return "it is on its way to " + why.child;
      return fmt::format("it waits in {0}, and `rota --at {0} why {1}` says why", why.child,
                         why.portion->text());
    case Reason::preempting:
      if (why.blocked_by.empty()) return "room has been cleared for it on worker " + why.worker;
      return fmt::format("it has preempted {}, and starts as soon as that room is free",
                         jobs_text(why.blocked_by));
    case Reason::not_running: return "the instance is not running: `rota start` resumes its queue";
    case Reason::stopping: return "the instance is stopping";
    case Reason::policy_busy:
      return "the policy did not answer in time: its plugin is in a long pass, or hangs (then run "
             "`rota stop --keep-running` and `rota start --preset P`)";
    default: return state_text(task);
  }
}

std::string start_text(const Explanation& why) {
  if (!why.start) return {};
  const auto wait = *why.start - os::wall_now();
  const char* label = why.reserved ? "reserved for" : "estimated at";
  return fmt::format(
      "{} {} ({})", why.reason == Reason::submit_time ? "not before" : label, time_text(*why.start),
      wait > Duration{} ? "in " + elapsed_text(wait) : "as soon as the room is free");
}

std::string limits_text(const Explanation& why) {
  std::vector<std::string> texts;
  if (why.needs_own_limit) texts.emplace_back("it has no time limit, so it cannot be backfilled");
  if (!why.without_limit.empty()) {
    texts.push_back(
        fmt::format("{} {} no time limit, so no start can be planned to backfill around",
                    jobs_text(why.without_limit), why.without_limit.size() == 1 ? "has" : "have"));
  }
  return texts.empty() ? "" : config::join(texts, "; ") + " (`rota update ID --time T` gives one)";
}

std::string avoidance_text(const Explanation& why) {
  if (why.avoided_workers.empty()) return {};
  return fmt::format("it is kept off {} {}, where it or tasks like it have failed",
                     why.avoided_workers.size() == 1 ? "worker" : "workers",
                     config::join(why.avoided_workers, ", "));
}

std::string failures_text(const WorkerFailures& failures) {
  std::vector<JobRef> jobs;
  jobs.reserve(failures.jobs.size());
  for (const auto job : failures.jobs) jobs.push_back({.job = job});
  return fmt::format("failed {} in a row, of {}", counted(failures.tasks, "task"), jobs_text(jobs));
}

std::string message_of(const TaskRow& task, const Explanation& why) {
  auto text = cause_text(task, why);
  if (why.interruption) text += "; its last attempt was " + interruption_text(why.interruption);
  if (why.reason == Reason::resources && !why.blocked_by.empty())
    text += "; in its way: " + ids_text(why.blocked_by);
  if (const auto avoidance = avoidance_text(why); !avoidance.empty()) text += "; " + avoidance;
  if (why.start) text += "; its start is " + start_text(why);
  if (const auto limits = limits_text(why); !limits.empty()) text += "; " + limits;
  return text;
}

}  // namespace rota::cli
