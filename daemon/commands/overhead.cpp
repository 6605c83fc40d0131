// `rota overhead` and `rota metrics`.
#include "daemon/commands/overhead.hpp"

#include <fmt/core.h>

#include <cmath>
#include <span>

#include "actors/metrics/exposition.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// From this rate on, tasks share their messages and commits.
constexpr std::int64_t brisk_tasks_per_s = 1000;
constexpr std::int64_t few_tasks = 50;
constexpr double trifling_s = 0.25;
constexpr std::int64_t htc_depth = 32;
constexpr const char* calibration = "`rota submit --wait --array 1-5000 -- true`";

std::vector<WorkerInfo> workers_of(const actors::Snapshot& snapshot) {
  std::vector<WorkerInfo> workers;
  for (const auto& row : snapshot.workers.rows) {
    if (row.state == "up") workers.push_back(row.info);
  }
  return workers;
}

std::int64_t present_slots(const actors::Snapshot& snapshot) {
  std::int64_t slots = 0;
  for (const auto& worker : workers_of(snapshot)) slots += worker.capacity.cpus_milli / whole;
  return slots;
}

overhead::Prediction predict_from(const actors::Snapshot& snapshot,
                                  const overhead::Campaign& work) {
  return overhead::predict(snapshot.accounts.period->busiest, work,
                           overhead::cores_behind(work.slots, workers_of(snapshot)));
}

double shortest_task_s(const actors::Snapshot& snapshot) {
  return predict_from(snapshot, {1, {}, std::max<std::int64_t>(present_slots(snapshot), 1)})
      .shortest_task_s;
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

void print_terms(const Account& account) {
  const auto& costs = account.costs;
  cli::TextTable table{{"TERM", "PART", "TIME", "SHARE", "EACH TASK", "CPU"}};
  const auto add = [&](const char* term, const char* part, double seconds, const std::string& cpu) {
    table.add({term, part, cost_text(seconds),
               costs.busy_s() > 0 ? fmt::format("{:.1f}%", 100 * seconds / costs.busy_s()) : "-",
               account.tasks > 0 ? cost_text(seconds / static_cast<double>(account.tasks)) : "-",
               cpu});
  };
  for (const auto term : all_terms) {
    add(name_of(term), "", costs.busy_s(term), cost_text(costs.cpu_s(term)));
    for (const auto work : all_work) {
      if (term_of(work) == term) add("", name_of(work), costs.busy_s(work), "");
    }
  }
  add("total", "", costs.busy_s(), cost_text(costs.cpu_s()));
  table.print();
}

int show_overhead(const cli::Invocation& call, const actors::Snapshot& snapshot) {
  const auto& period = *snapshot.accounts.period;
  if (call.json()) {
    cli::print_json(period, advice_for(snapshot));
    return 0;
  }
  cli::print(fmt::format("Since {}: {} ended, and tasks ran for {} in all\n\n",
                         cli::time_text(period.from), counted(period.all.tasks, "task"),
                         cost_text(in_seconds(period.all.compute))));
  print_terms(period.all);
  cli::print("\nVerdict: " + verdict_text(period.all) + "\nAdvice: " + advice_for(snapshot) + "\n");
  return 0;
}

std::string actor_text(std::string_view name) {
  return fmt::format("the {}{}", name, name == "hub" ? "" : " actor");
}

std::string bottleneck_text(const overhead::Prediction& prediction) {
  if (!prediction.term) return "compute: the tasks' own run time";
  const auto term = std::string{name_of(*prediction.term)} + ": ";
  if (prediction.limit == "slots") return term + "the time that each slot spends between tasks";
  if (prediction.limit == "cpu") return term + "the cores are busy starting and ending tasks";
  if (prediction.limit == "parent")
    return term + "the parent is never idle, for it records every task";
  return term + actor_text(prediction.limit) + " is never idle";
}

/// A spread task is measured where it ran, so the descendants' costs count if they have run more.
actors::Snapshot measured_in(client::Client& client, const cli::Invocation& call) {
  const auto span = span_of(call.options);
  auto own = take_snapshot(client, span);
  if (client.ask(ListChildren{}).rows.empty()) return own;
  const auto tree = actors::TreeSnapshot::take(client, call.destination(), span);
  Period below;
  for (const auto& instance : std::span{tree.instances}.subspan(1)) {
    const auto& period = *instance.accounts.period;
    if (period.all.tasks == 0) continue;
    below.all.add(period.all);
    below.busiest.add(period.busiest);
    below.peak_tasks_per_s += period.peak_tasks_per_s;
  }
  if (below.all.tasks > own.accounts.period->all.tasks) own.accounts.period = share(below);
  return own;
}

int show_prediction(const cli::Invocation& call, overhead::Campaign work,
                    const actors::Snapshot& snapshot) {
  const auto& period = *snapshot.accounts.period;
  const auto measured = period.all.tasks > 0 ? period.busiest.tasks : 0;
  if (work.slots == 0) work.slots = present_slots(snapshot);
  if (work.slots == 0)
    throw InputError("the instance has no worker with a whole CPU: give --slots N");
  if (work.fan_out > work.slots)
    throw InputError(
        fmt::format("--fan-out {} needs a slot for each child, and there {} {}: give --slots N",
                    work.fan_out, work.slots == 1 ? "is" : "are", work.slots));
  if (measured == 0)

    throw Error(
        fmt::format("no task has ended{}, so there are no costs to predict from: first run {}",
                    call.options.has("since") ? " in that time" : " here yet", calibration));
  const auto prediction = predict_from(snapshot, work);
  const auto reached = period.peak_tasks_per_s * std::max<std::int64_t>(work.fan_out, 1);
  const bool is_faster =
      static_cast<double>(work.tasks) > 2 * prediction.makespan_s * static_cast<double>(reached);
  if (prediction.term && is_faster && period.peak_tasks_per_s < brisk_tasks_per_s) {
    cli::warn(fmt::format(
        "this instance has run at most {} a second, and a task costs less at higher rates, so the "
        "makespan may be much too long: first run {}",
        counted(std::max<std::int64_t>(period.peak_tasks_per_s, 1), "task"), calibration));
  }
  if (call.json()) {
    cli::print_json(work, prediction, measured);
    return 0;
  }
  cli::TextTable table;
  table.add({"Work", fmt::format("{} of {} on {}", counted(work.tasks, "task"),
                                 duration_text(work.runtime), counted(work.slots, "slot"))});
  if (work.fan_out > 0) table.add({"Fan-out", std::to_string(work.fan_out)});
  table.add(
      {"Cores", fmt::format("{:.0f}{}", overhead::cores_behind(work.slots, workers_of(snapshot)),
                            work.slots > present_slots(snapshot)
                                ? ", assuming more workers like the present ones"
                                : "")});
  table.add({"Makespan", cost_text(prediction.makespan_s)});
  table.add({"Efficiency", fmt::format("{:.1f}%", 100 * prediction.efficiency)});
  table.add({"Bottleneck", bottleneck_text(prediction)});
  table.add({"Shortest task", cost_text(prediction.shortest_task_s) + " keeps 90% efficiency"});
  table.add({"Measured on", counted(measured, "task")});
  table.print();
  return 0;
}

/// Its slots are 0 for those that the instance has.
std::optional<overhead::Campaign> parse_campaign(const config::Options& options) {
  constexpr std::int64_t most = 1'000'000'000'000;
  const auto tasks = options.get("tasks");
  const auto runtime = options.get("runtime");
  const auto slots = options.get("slots");
  const auto fan_out = options.get("fan-out");
  if (!options.has("predict")) {
    if (tasks || runtime || slots || fan_out)
      throw InputError("--tasks, --runtime, --slots and --fan-out go with --predict");
    return std::nullopt;
  }
  if (!tasks || !runtime)
    throw InputError(
        "--predict needs --tasks and --runtime, as in `rota overhead --predict --tasks 10000 "
        "--runtime 100ms --slots 64`");
  return overhead::Campaign{config::parse_integer("--tasks", *tasks, 1, most),
                            config::parse_duration("--runtime", *runtime),
                            slots ? config::parse_integer("--slots", *slots, 1, most) : 0,
                            fan_out ? config::parse_integer("--fan-out", *fan_out, 1, most) : 0};
}

}  // namespace

Duration span_of(const config::Options& options) {
  const auto since = options.get("since");
  return since ? config::parse_duration("--since", *since) : endless;
}

actors::Snapshot take_snapshot(client::Client& client, Duration span) {
  auto snapshot = actors::Snapshot::take(client, span);
  if (const auto silent = snapshot.accounts.silent; silent > 0)
    cli::warn(fmt::format(
        "{} of the instance's processes did not answer, so their latest costs are missing",
        silent));
  return snapshot;
}

std::string cost_text(double seconds) {
  if (seconds <= 0) return "0";
  if (seconds >= 100) {
    const double years = seconds / in_seconds(std::chrono::years{1});
    return years >= 100 ? fmt::format("{:.3g} years", years)
                        : cli::elapsed_text(Duration{std::llround(seconds * 1e6)});
  }
  const char* unit = "s";
  for (const char* smaller : {"ms", "µs"}) {
    if (seconds >= 1) break;
    seconds *= 1e3;
    unit = smaller;
  }
  return fmt::format("{:.{}f}{}", seconds, (seconds < 10 ? 1 : 0) + (seconds < 100 ? 1 : 0), unit);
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

int overhead_command(const cli::Invocation& call) {
  const auto work = parse_campaign(call.options);
  const auto span = span_of(call.options);
  const auto client = cli::connect(call.destination());
  return work ? show_prediction(call, *work, measured_in(*client, call))
              : show_overhead(call, take_snapshot(*client, span));
}

int metrics_command(const cli::Invocation& call) {
  if (call.json())
    throw InputError(
        "metrics are Prometheus text: for JSON, see `rota overhead` and `rota status`");
  cli::print(actors::exposition_of(
      actors::TreeSnapshot::take(*cli::connect(call.destination()), call.destination())));
  return 0;
}

}  // namespace rota::daemon
