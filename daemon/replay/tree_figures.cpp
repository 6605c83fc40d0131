#include "daemon/replay/tree_figures.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/output/terminal.hpp"
#include "core/model/text.hpp"
#include "daemon/replay/comparison.hpp"

namespace rota::daemon {
namespace {

void warn_about_child(const cli::ReplayRow& row, const sim::ReplayedTree::Instance& child) {
  const auto& path = row.in_tree.value().path;
  if (!child.has_started) {
    cli::warn(path + " never started, because its parent had no room for it");
  } else if (child.ended != never) {
    cli::warn(fmt::format("{} reached its time limit at {}, and started nothing after that", path,
                          cli::elapsed_text(child.ended.time_since_epoch())));
  }
}

}  // namespace

std::vector<cli::ReplayRow> tree_figures(const config::ReadWorkload& read, const sim::Tree& tree,
                                         const sim::ReplayedTree& replayed) {
  std::vector<cli::ReplayRow> rows;
  for (std::size_t index = 0; index < tree.instances.size(); ++index) {
    const auto& instance = replayed.instances[index];
    const auto end = tree.end_of_subtree(index);
    const auto is_below = [&](std::size_t job) {
      return read.destinations[job] >= index && read.destinations[job] < end;
    };
    cli::ReplayRow row{.asked = tree.instances[index].settings,
                       .policy = instance.own.policy,
                       .summary = sim::summarise(read.workload, replayed.schedule, is_below),
                       .skipped = index == 0 ? read.skipped_in_all() : 0,
                       .passes = instance.own.passes,
                       .slowest_pass = instance.own.slowest_pass,
                       .counters = instance.own.counters};
    cli::ReplayRow::InTree place{.path = tree.instances[index].path,
                                 .longest_below_share = instance.longest_below_share};
    for (auto other = index; other < end; ++other) {
      const auto& below = replayed.instances[other];
      place.requeued += below.requeued;
      if (index == 0)
        place.longest_below_share = std::max(place.longest_below_share, below.longest_below_share);
    }
    // Every utilization is taken over the root's makespan, so that those of siblings add up.
    if (auto& summary = row.summary; index > 0 && rows[0].summary.makespan_s > 0) {
      const auto scale = summary.makespan_s / rows[0].summary.makespan_s;
      summary.utilization *= scale;
      if (rows[0].summary.gpu_utilization)
        summary.gpu_utilization = summary.gpu_utilization.value_or(0) * scale;
    }
    row.in_tree = std::move(place);
    warn_about_plugin(row, row.in_tree->path + ": ");
    warn_about_child(row, instance);
    rows.push_back(std::move(row));
  }
  warn_about_unstarted(rows[0].summary, replayed.schedule, "");
  if (rows.size() > 1 && !read.destinations.empty() && std::ranges::max(read.destinations) == 0)
    cli::warn(R"(every job went to the root: give jobs an "at" or a group that names a child)");
  return rows;
}

std::vector<std::vector<std::string>> tree_table(const std::vector<cli::ReplayRow>& rows) {
  using Row = const cli::ReplayRow&;
  std::vector<std::vector<std::string>> table(rows.size() + 1);
  const auto add = [&](const char* heading, const std::function<std::string(Row)>& text) {
    table[0].emplace_back(heading);
    for (std::size_t nth = 0; nth < rows.size(); ++nth) table[nth + 1].push_back(text(rows[nth]));
  };
  const auto add_length = [&](const char* heading, double sim::Summary::*seconds) {
    add(heading, [&](Row row) { return length_cell(row, seconds); });
  };
  const auto& root = rows[0];
  add("PATH", [](Row row) { return row.in_tree.value().path; });
  add("PRESET", preset_cell);
  add("JOBS", [](Row row) { return std::to_string(row.summary.jobs); });
  if (root.summary.unstarted > 0)
    add("NOT STARTED", [](Row row) { return std::to_string(row.summary.unstarted); });
  if (root.in_tree.value().requeued > 0)
    add("REQUEUED", [](Row row) { return std::to_string(row.in_tree.value().requeued); });
  add_length("MEAN WAIT", &sim::Summary::mean_wait_s);
  add_length("P95 WAIT", &sim::Summary::p95_wait_s);
  add_length("MAX WAIT", &sim::Summary::max_wait_s);
  add("SLOWDOWN", slowdown_cell);
  add("CPU USE", cpu_use_cell);
  if (root.summary.gpu_utilization) add("GPU USE", gpu_use_cell);
  add_length("MAKESPAN", &sim::Summary::makespan_s);
  add("BELOW SHARE", [](Row row) {
    const auto& longest = row.in_tree.value().longest_below_share;
    return longest ? cli::elapsed_text(*longest) : "-";
  });
  return table;
}

}  // namespace rota::daemon
