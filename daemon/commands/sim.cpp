// `rota sim` replays a workload under one or more presets, and compares the results. It can also
// replay on a tree.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "config/workloads/history.hpp"
#include "config/workloads/workloads.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/replay/comparison.hpp"
#include "daemon/replay/schedule_file.hpp"
#include "daemon/replay/tree_figures.hpp"
#include "daemon/replay/tree_input.hpp"
#include "daemon/report/page.hpp"

namespace rota::daemon {
namespace {

constexpr std::int64_t most_procs = 1'000'000'000;

config::Hosts read_hosts(const config::Options& options) {
  if (options.has("procs") && options.has("cluster"))
    throw InputError("give --procs or --cluster, not both");
  config::Hosts hosts;
  if (const auto procs = options.get("procs"))
    hosts.procs = config::parse_integer("--procs", *procs, 1, most_procs);
  if (const auto file = options.get("cluster"))
    hosts.cluster = config::read_cluster(config::Source::read(*file));
  return hosts;
}

/// Makes a workload of the tasks that have ended in an instance.
config::ReadWorkload read_history(const client::Destination& destination,
                                  const config::Hosts& hosts) {
  const auto client = cli::connect(destination);
  auto cluster = hosts.chosen().value_or(config::Cluster{});
  if (cluster.empty()) {
    for (auto& worker : client->ask(ListWorkers{}).rows) cluster.push_back(std::move(worker.info));
  }
  if (cluster.empty())
    throw InputError(
        "the instance has no workers to replay on: add --procs N or --cluster FILE.toml");
  config::HistoryReader reader;
  client::for_each_task(*client, {}, [&](const TaskRow& task) { reader.add(task); });
  auto read = reader.finish(std::move(cluster));
  if (hosts.tree != nullptr) read.destinations.resize(read.workload.jobs.size());
  return read;
}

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

/// Reads the workload that the command names, and reports what was left out of it.
config::ReadWorkload read_input(const cli::Invocation& call, const sim::Tree* tree) {
  const bool history = call.options.has("history");
  if (history != call.operands.empty()) {
    throw InputError(
        history ? "give a WORKLOAD or --history, not both"
                : "WORKLOAD is missing: write `rota sim WORKLOAD` or `rota sim --history`");
  }
  check_outputs(call);
  auto hosts = read_hosts(call.options);
  hosts.tree = tree;
  auto read = history ? read_history(call.destination(), hosts)
                      : config::read_workload(config::Source::read(call.operands[0]), hosts);
  for (const auto& warning : read.warnings) cli::warn(warning);
  std::vector<std::string> skipped;
  skipped.reserve(read.skipped.size());
  for (const auto& [why, count] : read.skipped) skipped.push_back(fmt::format("{} {}", count, why));
  if (!skipped.empty()) cli::complain("skipped " + config::join(skipped, ", "));
  if (read.workload.jobs.empty()) cli::warn("there are no jobs to replay");
  return read;
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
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
};

sim::ReplaySetup read_setup(const config::Options& options) {
  auto setup = usual_replay_setup();
  if (const auto until = options.get("until"))
    setup.until = config::parse_duration("--until", *until);
  setup.times_actors = options.has("report");
  return setup;
}

/// Writes the page and its table of figures. Returns the command's exit status.
int finish(const cli::Invocation& call, const std::vector<cli::ReplayRow>& rows, Outputs& outputs) {
  if (outputs.page_file) outputs.page_file->write(outputs.page);
  if (!call.json() && call.options.get("schedule") != "-" && call.options.get("report") != "-")
    print_table(outputs.page.comparison);
  // The figures of a plugin that has failed are partly those of its replacement.
  const bool has_failed_plugin =
      std::ranges::any_of(rows, [](const auto& row) { return !row.policy.settings.fault.empty(); });
  return has_failed_plugin ? 1 : 0;
}

int compare_presets(const cli::Invocation& call) {
  const auto presets = choose_presets(call.options, {implied_preset(call.options)});
  auto setup = read_setup(call.options);
  const auto read = read_input(call, /*tree=*/nullptr);
  Outputs outputs{call};
  auto& [schedule_file, page_file, page] = outputs;
  std::vector<cli::ReplayRow> rows;
  for (const auto& settings : presets) {
    setup.settings = settings;
    auto [row, replayed] = replay_preset(read.workload, read.skipped_in_all(), setup);
    if (schedule_file) schedule_file->add(read.workload, replayed.schedule, settings.preset);
    if (page_file) add_to_page(chart_of_replay(read.workload, replayed, settings.preset), page);
    if (call.json()) cli::print_json(row);
    rows.push_back(std::move(row));
    cli::flush_output();
  }
  page.comparison = comparison_table(rows);
  page.comparison_note = "The same workload under each preset.";
  return finish(call, rows, outputs);
}

int replay_on_tree(const cli::Invocation& call) {
  const auto wanted = read_tree_to_replay(call.options);
  const auto tree = replay_tree_of(wanted);
  const auto setup = read_setup(call.options);
  const auto read = read_input(call, &tree);
  check_room_for_tree(wanted, read.workload.workers);
  Outputs outputs{call};
  auto& [schedule_file, page_file, page] = outputs;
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
