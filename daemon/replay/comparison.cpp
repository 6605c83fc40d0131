#include "daemon/replay/comparison.hpp"

#include <fmt/core.h>

#include <cmath>

#include "actors/policy/actor.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// While this object lives, a call of `exit` ends the process with status 1. Otherwise a plugin
/// that calls `exit(0)` would pass for a successful replay.
class ExitGuard {
 public:
  ExitGuard() {
    [[maybe_unused]] static const int registered = std::atexit(on_exit_called);
    is_active = true;
  }
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard() { is_active = false; }

 private:
  static void on_exit_called() {
    if (!is_active) return;
    cli::complain("the plugin called exit in the middle of the replay");
    std::_Exit(1);
  }

  static inline bool is_active = false;
};

}  // namespace

sim::ReplaySetup usual_replay_setup() {
  return {.plugins = actors::installed_plugins(), .stopwatch = os::awake_time};
}

sim::Replayed replay_guarded(const sim::Workload& workload, const sim::ReplaySetup& setup) {
  const ExitGuard guard;
  return sim::replay(workload, setup);
}

std::pair<cli::ReplayRow, sim::Replayed> replay_preset(const sim::Workload& workload,
                                                       std::int64_t skipped, const Variant& variant,
                                                       sim::ReplaySetup setup) {
  setup.settings = variant.settings;
  auto replayed = replay_guarded(workload, setup);
  cli::ReplayRow row{.asked = setup.settings,
                     .policy = replayed.policy,
                     .summary = sim::summarise(workload, replayed.schedule),
                     .skipped = skipped,
                     .passes = replayed.passes,
                     .slowest_pass = replayed.slowest_pass,
                     .counters = replayed.counters,
                     .label = variant.label};
  const auto subject = "preset " + printable(row.label) + ": ";
  warn_about_plugin(row, subject);
  warn_about_unstarted(row.summary, replayed.schedule, subject);
  return {std::move(row), std::move(replayed)};
}

sim::ReplayedTree replay_tree_guarded(const sim::Workload& workload, const sim::Tree& tree,
                                      const sim::Destinations& destinations,
                                      const sim::ReplaySetup& setup) {
  const ExitGuard guard;
  return sim::replay_tree(workload, tree, destinations, setup);
}

void warn_about_plugin(const cli::ReplayRow& row, const std::string& subject) {
  // The fault names its plugin, so it needs the subject only in a tree.
  if (!row.policy.settings.fault.empty())
    cli::warn((row.in_tree ? subject : "") + row.policy.settings.fault);
  if (row.policy.refused > 0) {
    cli::warn(subject +
              counted(static_cast<std::int64_t>(row.policy.refused), "impossible proposal") +
              " refused, the last for " + row.policy.last_refusal);
  }
}

void warn_about_unstarted(const sim::Summary& summary, const sim::Schedule& schedule,
                          const std::string& subject) {
  if (summary.unstarted > 0 && schedule.until != endless) {
    cli::complain(subject + "the waits leave out " +
                  counted(static_cast<std::int64_t>(summary.unstarted), "job") +
                  " still waiting at --until");
  } else if (summary.unstarted > 0) {
    cli::warn(fmt::format(
        "{}{} of {} never started (held, cancelled by a dependency, too large for the "
        "workers, or left by the plugin)",
        subject, summary.unstarted, counted(static_cast<std::int64_t>(summary.jobs), "job")));
  }
}

std::string preset_cell(const cli::ReplayRow& row) {
  return (row.label.empty() ? row.asked.preset : row.label) +
         (row.policy.settings.fault.empty() ? "" : " (failed)");
}

std::string length_cell(const cli::ReplayRow& row, double sim::Summary::*seconds) {
  if (row.summary.started == 0) return "-";
  return cli::elapsed_text_of_seconds(row.summary.*seconds);
}

std::string slowdown_cell(const cli::ReplayRow& row) {
  return row.summary.started == 0 ? "-" : fmt::format("{:.2f}", row.summary.mean_bounded_slowdown);
}

std::string cpu_use_cell(const cli::ReplayRow& row) {
  return fmt::format("{:.1f}%", 100 * row.summary.utilization);
}

std::string gpu_use_cell(const cli::ReplayRow& row) {
  return fmt::format("{:.1f}%", 100 * row.summary.gpu_utilization.value_or(0));
}

void mark_best(const std::vector<cli::ReplayRow>& rows,
               const std::function<double(const sim::Summary&)>& cost,
               std::span<std::string> cells) {
  // A replay that leaves jobs out, or whose plugin has failed, has figures that cannot be compared.
  const auto fewest = std::ranges::min(rows, {}, [](const auto& row) {
                        return row.summary.unstarted;
                      }).summary.unstarted;
  const auto competes = [&](std::size_t nth) {
    const auto& row = rows[nth];
    return row.summary.unstarted == fewest && row.summary.started > 0 &&
           row.policy.settings.fault.empty();
  };
  std::optional<std::size_t> best;
  for (std::size_t nth = 0; nth < rows.size(); ++nth) {
    if (competes(nth) && (!best || cost(rows[nth].summary) < cost(rows[*best].summary))) best = nth;
  }
  if (!best || std::ranges::count(cells, cells[*best]) == std::ssize(cells)) return;
  const auto best_text = cells[*best];
  for (std::size_t nth = 0; nth < rows.size(); ++nth) {
    if (competes(nth) && cells[nth] == best_text) cells[nth] += best_mark;
  }
}

std::vector<std::vector<std::string>> comparison_table(const std::vector<cli::ReplayRow>& rows) {
  using Row = const cli::ReplayRow&;
  using Summary = const sim::Summary&;
  std::vector<std::string> header{""};
  for (const auto& row : rows) header.push_back(preset_cell(row));
  std::vector<std::vector<std::string>> table{header};
  const auto add = [&](const std::string& label, const std::function<std::string(Row)>& text,
                       const std::function<double(Summary)>& cost = {}) {
    auto& cells = table.emplace_back(1, label);
    for (const auto& row : rows) cells.emplace_back(text(row));
    if (cost) mark_best(rows, cost, std::span{cells}.subspan(1));
  };
  const auto add_length = [&](const char* label, double sim::Summary::*seconds) {
    add(
        label, [&](Row row) { return length_cell(row, seconds); }, seconds);
  };
  const auto add_if_any = [&](const char* label, std::size_t sim::Summary::*count) {
    if (std::ranges::any_of(rows, [&](Row row) { return row.summary.*count > 0; }))
      add(label, [&](Row row) { return std::to_string(row.summary.*count); });
  };
  add("Jobs", [](Row row) { return std::to_string(row.summary.jobs); });
  if (rows[0].skipped > 0) add("Skipped", [](Row row) { return std::to_string(row.skipped); });
  add_if_any("Not started", &sim::Summary::unstarted);
  add_if_any("Preempted", &sim::Summary::preempted);
  add_length("Mean wait", &sim::Summary::mean_wait_s);
  add_length("95th percentile wait", &sim::Summary::p95_wait_s);
  add_length("Longest wait", &sim::Summary::max_wait_s);
  add("Mean bounded slowdown", slowdown_cell, &sim::Summary::mean_bounded_slowdown);
  add("CPU utilization", cpu_use_cell, [](Summary summary) { return -summary.utilization; });
  if (rows[0].summary.gpu_utilization) {
    add("GPU utilization", gpu_use_cell,
        [](Summary summary) { return -summary.gpu_utilization.value_or(0); });
  }
  add_length("Makespan", &sim::Summary::makespan_s);
  add("Passes", [](Row row) { return std::to_string(row.passes); });
  add("Slowest pass",
      [](Row row) { return fmt::format("{:.2f}ms", 1e3 * in_seconds(row.slowest_pass)); });
  std::set<std::string> counters;
  for (const auto& row : rows) {
    for (const auto& counter : row.counters) counters.insert(counter.first);
  }
  for (const auto& name : counters) {
    add(name, [&](Row row) {
      return row.counters.contains(name) ? fmt::format("{:.12g}", row.counters.at(name)) : "-";
    });
  }
  return table;
}

}  // namespace rota::daemon
