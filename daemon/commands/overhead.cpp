// `rota overhead` shows where Rota's own time has gone, or predicts the overhead of planned work.
#include <fmt/core.h>

#include <span>

#include "cli/commands/commands.hpp"
#include "cli/output/overhead_json.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/overhead/advice.hpp"
#include "daemon/overhead/snapshot.hpp"

namespace rota::daemon {
namespace {

/// From this rate on, tasks share their messages and commits, so each task costs less.
constexpr std::int64_t brisk_tasks_per_s = 1000;
constexpr const char* calibration = "`rota submit --wait --array 1-5000 -- true`";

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

std::string bottleneck_text(const overhead::Prediction& prediction) {
  if (!prediction.term) return "compute: the tasks' own run time";
  const auto term = std::string{name_of(*prediction.term)} + ": ";
  if (prediction.limit == "slots") return term + "the time that each slot spends between tasks";
  if (prediction.limit == "cpu") return term + "the cores are busy starting and ending tasks";
  if (prediction.limit == "parent")
    return term + "the parent is never idle, for it records every task";
  return term + actor_text(prediction.limit) + " is never idle";
}

/// Returns the measurements to predict from. A spread task is measured where it ran, so the
/// descendants' costs are used if they have run more tasks than the instance itself.
actors::Snapshot snapshot_for_prediction(client::Client& client, const cli::Invocation& call) {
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

/// Reads the work that `--predict` asks about, if it is given. The result has 0 slots if the
/// instance's present slots are meant.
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
  return overhead::Campaign{
      .tasks = config::parse_integer("--tasks", *tasks, 1, most),
      .runtime = config::parse_duration("--runtime", *runtime),
      .slots = slots ? config::parse_integer("--slots", *slots, 1, most) : 0,
      .fan_out = fan_out ? config::parse_integer("--fan-out", *fan_out, 1, most) : 0};
}

}  // namespace

int overhead_command(const cli::Invocation& call) {
  const auto work = parse_campaign(call.options);
  const auto span = span_of(call.options);
  const auto client = cli::connect(call.destination());
  if (work) return show_prediction(call, *work, snapshot_for_prediction(*client, call));
  return show_overhead(call, take_snapshot(*client, span));
}

}  // namespace rota::daemon
