// `rota report` writes a page that shows an instance's jobs and failures, its overhead, and how
// other presets would have done.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "config/workloads/history.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/overhead/advice.hpp"
#include "daemon/overhead/snapshot.hpp"
#include "daemon/replay/comparison.hpp"
#include "daemon/report/job_summary.hpp"
#include "daemon/report/page.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// With more jobs than this, a replay under `conservative` can take minutes, so the user must ask
/// for it.
constexpr std::size_t most_jobs_for_conservative = 2000;

/// Replays the ended tasks on the present workers under several presets, and puts the result on the
/// page.
void add_comparison(const config::Options& options, const actors::Snapshot& snapshot,
                    config::HistoryReader& history, Page& page) {
  config::Cluster cluster;
  for (const auto& worker : snapshot.workers.rows) cluster.push_back(worker.info);
  const auto read = history.finish(cluster);
  if (cluster.empty() || read.workload.jobs.empty()) {
    page.comparison_note = cluster.empty() ? "There is no worker to replay the tasks on."
                                           : "There is no ended task to replay. Those that were "
                                             "purged count only in the overhead.";
    return;
  }
  std::vector<std::string> usual{"fcfs", "easy"};
  if (read.workload.jobs.size() <= most_jobs_for_conservative || options.has("set"))
    usual.emplace_back("conservative");
  std::vector<cli::ReplayRow> rows;
  for (const auto& variant : choose_variants(options, usual))
    rows.push_back(
        replay_preset(read.workload, read.skipped_in_all(), variant, usual_replay_setup()).first);
  page.comparison = comparison_table(rows);
  page.comparison_note =
      "The tasks that have ended, replayed on the present workers with their measured run times. "
      "A replay knows nothing of holds, retries or overhead. A * marks the best value.";
}

}  // namespace

int report_command(const cli::Invocation& call) {
  const auto span = span_of(call.options);
  if (call.json())
    throw InputError(
        "a report is HTML: for JSON, see `rota jobs`, `rota overhead` and `rota sim --history`");
  // The presets are chosen once here, so that a mistake in them is reported before any work is
  // done.
  choose_variants(call.options, {"fcfs", "easy", "conservative"});
  const auto client = cli::connect(call.destination());
  const auto snapshot = take_snapshot(*client, span);
  PageFile file{call.operands[0]};
  const auto now = os::wall_now();
  const auto from = span == endless ? WallTime{} : now - span;

  LiveChart live{snapshot.workers, from, now};
  config::HistoryReader history;
  JobSummary jobs{now};
  client::for_each_task(*client, {.commands = true, .since = from}, [&](const TaskRow& task) {
    live.add(task);
    history.add(task);
    jobs.add(task);
  });
  const auto& status = snapshot.status;
  auto chart = live.finish(status.phase != "ended");
  chart.label = status.settings.preset;
  chart.account = snapshot.accounts.period->all;
  chart.overhead_notes = {"Verdict: " + verdict_text(chart.account) + ".", advice_for(snapshot)};
  const auto workers = status.phase == "ended"
                           ? "not running"
                           : "with " + counted(std::ssize(snapshot.workers.rows), "worker");
  Page page{.title = "Rota: " + status.site.folder,
            .notes = {fmt::format("On {}, under preset {}, and {}. Tasks: {}.", status.site.host,
                                  status.settings.preset, workers, cli::counts_text(status.tasks))},
            .jobs = jobs.table(),
            .failures = client::group_failures(*client, {.since = from})};
  if (jobs.left_out() > 0)
    page.notes.push_back(
        fmt::format("The table has the newest {} jobs, and leaves out the {} before them.",
                    JobSummary::most_jobs, jobs.left_out()));
  add_to_page(std::move(chart), page);
  add_comparison(call.options, snapshot, history, page);
  file.write(page);
  if (call.operands[0] != "-") cli::complain("wrote " + call.operands[0]);
  return 0;
}

}  // namespace rota::daemon
