// `rota sim` replays a workload under one or more presets, and compares the results. It can also
// replay on a tree.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/replay/breakdown.hpp"
#include "daemon/replay/comparison.hpp"
#include "daemon/replay/schedule_file.hpp"
#include "daemon/replay/tree_figures.hpp"
#include "daemon/replay/tree_input.hpp"
#include "daemon/replay/workload_input.hpp"
#include "daemon/report/page.hpp"

namespace rota::daemon {
namespace {

/// Refuses outputs that would overwrite an input or each other, or that would share stdout.
void check_outputs(const cli::Invocation& call) {
  const auto& options = call.options;
  std::vector<std::string> taken{
      call.operands.empty() ? "" : call.operands[0], options.get("cluster").value_or(""),
      options.get("tree").value_or(""), options.get("config").value_or("")};
  std::string on_stdout = call.json() ? "--json" : "";
  for (const std::string option : {"schedule", "report"}) {
    const auto output = options.get(option);
    if (!output) continue;
    if (output == "-") {
      if (!on_stdout.empty())
        throw InputError(
            fmt::format("--{} - and {} would both go to stdout: name a file", option, on_stdout));
      on_stdout = "--" + option + " -";
      continue;
    }
    for (const auto& other : taken) {
      std::error_code missing;
      if (!other.empty() &&
          (other == output || std::filesystem::equivalent(other, *output, missing)))
        throw InputError(
            fmt::format("--{} would overwrite {}: name another file", option, in_quotes(other)));
    }
    taken.push_back(*output);
  }
}

config::ReadWorkload read_input(const cli::Invocation& call, const sim::Tree* tree) {
  const bool history = call.options.has("history");
  if (history != call.operands.empty()) {
    throw InputError(
        history ? "give a WORKLOAD or --history, not both"
                : "WORKLOAD is missing: write `rota sim WORKLOAD` or `rota sim --history`");
  }
  check_outputs(call);
  auto read = read_workload_of(call, tree);
  if (read.workload.jobs.empty()) cli::warn("there are no jobs to replay");
  return read;
}

using TableOfFigures = std::vector<std::vector<std::string>>;

bool has_marks(const TableOfFigures& rows) {
  return std::ranges::any_of(rows, [](const auto& row) {
    return std::ranges::any_of(row,
                               [](const std::string& cell) { return cell.ends_with(best_mark); });
  });
}

void print_table(const TableOfFigures& rows) {
  cli::TextTable table{rows[0]};
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) table.add({row->begin(), row->end()});
  table.print();
}

/// Holds the files that the options name. They are opened first, so that a bad path wastes no
/// replay.
struct Outputs {
  explicit Outputs(const cli::Invocation& call)
      : page{.title = "Rota: replay of " +
                      (call.operands.empty() ? "the instance's history" : call.operands[0])} {
    if (const auto path = call.options.get("schedule"))
      schedule_file.emplace(*path, call.options.has("tree"));
    if (const auto path = call.options.get("report")) page_file.emplace(*path);
  }

  std::optional<ScheduleFile> schedule_file;
  std::optional<PageFile> page_file;
  Page page;
  TableOfFigures breakdown;
};

sim::ReplaySetup read_setup(const config::Options& options) {
  auto setup = usual_replay_setup();
  if (const auto until = options.get("until"))
    setup.until = config::parse_duration("--until", *until);
  setup.times_actors = options.has("report");
  setup.delays_starts = options.has("timed-passes");
  return setup;
}

/// Writes the page and its table of figures. Returns the command's exit status.
int finish(const cli::Invocation& call, const std::vector<cli::ReplayRow>& rows, Outputs& outputs) {
  if (outputs.page_file) outputs.page_file->write(outputs.page);
  if (!call.json() && call.options.get("schedule") != "-" && call.options.get("report") != "-") {
    print_table(outputs.page.comparison);
    if (!outputs.breakdown.empty()) {
      cli::print("\n");
      print_table(outputs.breakdown);
    }
    if (has_marks(outputs.page.comparison) || has_marks(outputs.breakdown))
      cli::complain("* marks the best value, among the replays that start the most jobs");
  }
  // The figures of a plugin that has failed are partly those of its replacement.
  const bool has_failed_plugin =
      std::ranges::any_of(rows, [](const auto& row) { return !row.policy.settings.fault.empty(); });
  return has_failed_plugin ? 1 : 0;
}

int compare_presets(const cli::Invocation& call) {
  const auto variants = choose_variants(call.options, {implied_preset(call.options)});
  const auto setup = read_setup(call.options);
  const auto by = call.options.get("by");
  if (by) Breakdown::check(*by);
  const auto read = read_input(call, /*tree=*/nullptr);
  const auto breakdown = by ? std::optional{Breakdown{read.workload, *by}} : std::nullopt;
  Outputs outputs{call};
  auto& [schedule_file, page_file, page, breakdown_table] = outputs;
  std::vector<cli::ReplayRow> rows;
  std::vector<std::vector<cli::ReplayRow>> parts;
  for (const auto& variant : variants) {
    auto [row, replayed] = replay_preset(read.workload, read.skipped_in_all(), variant, setup);
    if (schedule_file) schedule_file->add(read.workload, replayed.schedule, variant.label);
    if (page_file) add_to_page(chart_of_replay(read.workload, replayed, variant.label), page);
    row.by = by.value_or("");
    parts.push_back(breakdown ? breakdown->rows_of(row, replayed.schedule)
                              : std::vector<cli::ReplayRow>{});
    if (call.json()) {
      cli::print_json(row);
      for (const auto& part : parts.back()) cli::print_json(part);
    }
    rows.push_back(std::move(row));
    cli::flush_output();
  }
  if (breakdown) breakdown_table = breakdown->table(parts);
  page.comparison = comparison_table(rows);
  page.comparison_note = "The same workload under each preset. A * marks the best value.";
  return finish(call, rows, outputs);
}

int replay_on_tree(const cli::Invocation& call) {
  for (const std::string option : {"sweep", "by", "timed-passes"}) {
    if (call.options.has(option)) throw InputError("--" + option + " does not go with --tree");
  }
  const auto wanted = read_tree_to_replay(call.options);
  const auto tree = replay_tree_of(wanted);
  const auto setup = read_setup(call.options);
  const auto read = read_input(call, &tree);
  check_room_for_tree(wanted, read.workload.workers);
  Outputs outputs{call};
  auto& [schedule_file, page_file, page, no_breakdown] = outputs;
  auto replayed = replay_tree_guarded(read.workload, tree, read.destinations, setup);
  const auto rows = tree_figures(read, tree, replayed);
  if (schedule_file) schedule_file->add(read.workload, replayed.schedule, tree, read.destinations);
  if (page_file) {
    sim::Replayed all{.schedule = std::move(replayed.schedule)};
    for (const auto& instance : replayed.instances) {
      all.costs.add(instance.own.costs);
      all.passes += instance.own.passes;
    }
    add_to_page(chart_of_replay(read.workload, all, "The whole tree"), page);
  }
  for (const auto& row : rows) {
    if (call.json()) cli::print_json(row);
  }
  page.comparison = tree_table(rows);
  page.comparison_note = "Each row covers an instance and its descendants.";
  return finish(call, rows, outputs);
}

}  // namespace

int sim_command(const cli::Invocation& call) {
  return call.options.has("tree") ? replay_on_tree(call) : compare_presets(call);
}

}  // namespace rota::daemon
