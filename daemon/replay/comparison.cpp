#include "daemon/replay/comparison.hpp"

#include <fmt/core.h>

#include <cmath>

#include "actors/policy/actor.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/choose_settings.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// Splits `PRESET:K=V` into the preset and the assignment. The preset is empty for a plain `K=V`.
std::pair<std::string, std::string> split_scope(const std::string& assignment) {
  const auto colon = assignment.substr(0, assignment.find('=')).rfind(':');
  if (colon == std::string::npos) return {{}, assignment};
  return {assignment.substr(0, colon), assignment.substr(colon + 1)};
}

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

sim::Replayed replay_guarded(const sim::Workload& workload, const sim::ReplaySetup& setup) {
  const ExitGuard guard;
  return sim::replay(workload, setup);
}

}  // namespace

std::vector<Settings> choose_presets(const config::Options& options,
                                     std::vector<std::string> default_names) {
  std::vector<std::string> names;
  for (const auto& list : options.all("preset")) {
    for (const auto name : config::split(list, ',')) {
      if (std::ranges::count(names, name) > 0) {
        throw InputError("preset " + in_quotes(name) +
                         " is given twice: to compare values, make a preset that extends it");
      }
      names.emplace_back(name);
    }
  }
  if (names.empty()) names = std::move(default_names);
  std::vector<Settings> presets;
  for (const auto& name : names) {
    auto own = options;
    own.remove("set");
    // The values for this preset alone are added last, so they override the values for all presets.
    for (const auto& wanted : {std::string{}, name}) {
      for (const auto& given : options.all("set")) {
        const auto [scope, assignment] = split_scope(given);
        if (!scope.empty() && std::ranges::count(names, scope) == 0) {
          throw InputError(fmt::format("--set {} is for a preset that is not replayed: {}",
                                       in_quotes(given),
                                       config::unknown_name("preset", scope, names)));
        }
        if (scope == wanted) own.add("set", assignment);
      }
    }
    try {
      presets.push_back(choose_settings(own, name, std::nullopt).resolved.settings);
    } catch (const InputError& error) {
      const bool is_unused =
          std::string_view{error.what()}.find("does not use") != std::string_view::npos;
      if (names.size() == 1 || !is_unused) throw;
      throw InputError(std::string{error.what()} + " (--set PRESET:K=V sets it for one preset)");
    }
  }
  return presets;
}

sim::ReplaySetup usual_replay_setup() {
  return {.plugins = actors::installed_plugins(), .stopwatch = os::awake_time};
}

std::pair<cli::ReplayRow, sim::Replayed> replay_preset(const sim::Workload& workload,
                                                       std::int64_t skipped,
                                                       const sim::ReplaySetup& setup) {
  auto replayed = replay_guarded(workload, setup);
  cli::ReplayRow row{.asked = setup.settings,
                     .policy = replayed.policy,
                     .summary = sim::summarise(workload, replayed.schedule),
                     .skipped = skipped,
                     .passes = replayed.passes,
                     .slowest_pass = replayed.slowest_pass,
                     .counters = replayed.counters};
  const auto subject = "preset " + printable(row.asked.preset) + ": ";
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
  return row.asked.preset + (row.policy.settings.fault.empty() ? "" : " (failed)");
}

std::string length_cell(const cli::ReplayRow& row, double sim::Summary::*seconds) {
  if (row.summary.started == 0) return "-";
  return cli::elapsed_text(Duration{std::llround(row.summary.*seconds * 1e6)});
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

std::vector<std::vector<std::string>> comparison_table(const std::vector<cli::ReplayRow>& rows) {
  using Row = const cli::ReplayRow&;
  std::vector<std::string> header{""};
  for (const auto& row : rows) header.push_back(preset_cell(row));
  std::vector<std::vector<std::string>> table{header};
  const auto add = [&](const std::string& label, const std::function<std::string(Row)>& text) {
    auto& cells = table.emplace_back(1, label);
    for (const auto& row : rows) cells.emplace_back(text(row));
  };
  const auto add_length = [&](const char* label, double sim::Summary::*seconds) {
    add(label, [&](Row row) { return length_cell(row, seconds); });
  };
  add("Jobs", [](Row row) { return std::to_string(row.summary.jobs); });
  if (rows[0].skipped > 0) add("Skipped", [](Row row) { return std::to_string(row.skipped); });
  if (std::ranges::any_of(rows, [](Row row) { return row.summary.unstarted > 0; })) {
    add("Not started", [](Row row) { return std::to_string(row.summary.unstarted); });
  }
  add_length("Mean wait", &sim::Summary::mean_wait_s);
  add_length("95th percentile wait", &sim::Summary::p95_wait_s);
  add_length("Longest wait", &sim::Summary::max_wait_s);
  add("Mean bounded slowdown", slowdown_cell);
  add("CPU utilization", cpu_use_cell);
  if (rows[0].summary.gpu_utilization) {
    add("GPU utilization", gpu_use_cell);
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
      return row.counters.contains(name) ? fmt::format("{}", row.counters.at(name)) : "-";
    });
  }
  return table;
}

}  // namespace rota::daemon
