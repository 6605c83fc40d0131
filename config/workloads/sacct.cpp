// Turns the records of Slurm's accounting into a workload. `sacct_export` finds the text that
// `sacct` printed, `sacct_records` cuts it into cells, and `sacct_row` reads their values.
#include <fmt/core.h>

#include <algorithm>

#include "config/strings.hpp"
#include "config/workloads/logged_jobs.hpp"
#include "config/workloads/programs.hpp"
#include "config/workloads/sacct_export.hpp"
#include "config/workloads/sacct_row.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using std::chrono::seconds;

const SacctRow::Names cpu_columns{"AllocCPUS", "NCPUS", "ReqCPUS"};

/// Throws unless the export has the columns that a replay needs.
void require_columns(const SacctRow& row) {
  row.require({"JobID", "JobIDRaw"});
  row.require({"Submit"});
  if (!row.has({"Elapsed", "ElapsedRaw"})) {
    row.require({"Start"});
    row.require({"End"});
  }
  if (!row.has({"AllocTRES", "ReqTRES"})) row.require(cpu_columns);
}

/// Says whether the job never ran. Slurm gives a job that was cancelled while it waited a start
/// that equals its end.
bool never_started(const SacctRow& row, std::optional<seconds> start,
                   std::optional<seconds> runtime) {
  const auto state = row["State"];
  const bool ended_at_once =
      runtime == seconds{} && !state.starts_with("COMPLETED") && !state.starts_with("FAILED");
  return (row.has({"Start"}) && !start) || state == "PENDING" || row["AllocCPUS"] == "0" ||
         row["NodeList"] == "None assigned" || ended_at_once;
}

/// Returns how long the job ran, or nothing if it has not ended.
std::optional<seconds> runtime_of(const SacctRow& row, std::optional<seconds> start) {
  const auto end = row.time("End");
  if ((row.has({"End"}) && !end) || row["State"] == "RUNNING" || row["State"] == "SUSPENDED")
    return std::nullopt;
  if (const auto raw = row.number("ElapsedRaw", "a number")) return seconds{*raw};
  if (const auto elapsed = row.length("Elapsed")) return elapsed;
  return start && end ? std::optional{*end - *start} : std::nullopt;
}

/// Returns the job's time limit. If the export gives none, the run time serves as the limit.
Duration limit_of(const SacctRow& row, seconds runtime) {
  if (row["Timelimit"] == "UNLIMITED" || row["TimelimitRaw"] == "UNLIMITED") return endless;
  const auto minutes = row.number("TimelimitRaw", "a number of minutes");
  if (minutes > largest_sacct_number / 60) return endless;
  const auto limit = minutes ? seconds{*minutes * 60} : row.length("Timelimit").value_or(seconds{});
  return limit > seconds{} ? limit : std::max(runtime, seconds{1});
}

/// Returns the job's memory over all its nodes. Before Slurm 21.08, ReqMem ends in `c` if it is for
/// each CPU, or in `n` if it is for each node.
std::int64_t memory_of(const SacctRow& row, std::int64_t cpus, std::int64_t nodes) {
  constexpr int mebibytes = 2;
  if (const auto bytes = row.amount({}, "mem", mebibytes); bytes > 0) return bytes;
  auto text = row["ReqMem"];
  std::int64_t times = 1;
  if (text.ends_with('c')) times = cpus;
  if (text.ends_with('n')) times = nodes;
  if (text.ends_with('c') || text.ends_with('n')) text.remove_suffix(1);
  return std::min(scaled_number(text, mebibytes).value_or(0), ample_bytes / times) * times;
}

/// Returns the most CPUs that were in use at once as the jobs really ran, but at least `widest`.
std::int64_t peak_of(std::vector<std::pair<seconds, std::int64_t>> changes, std::int64_t widest) {
  std::ranges::sort(changes);
  std::int64_t used = 0;
  for (const auto& change : changes) {
    used += change.second;
    widest = std::max(widest, used);
  }
  return widest;
}

std::string unreadable_text(const Source& source, const std::vector<std::size_t>& lines) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> places;
  for (std::size_t nth = 0; nth < std::min(lines.size(), most_named); ++nth)
    places.push_back(fmt::format("{}:{}", source.name(), lines[nth]));
  return fmt::format(
      "{}{}: skipped, because a value is cut short, or a | or a line break in free text leaves "
      "the columns ambiguous: {}",
      join(places, ", "), lines.size() > most_named ? " and more" : "", sacct_advice);
}

}  // namespace

ReadWorkload read_sacct(const Source& saved, const Hosts& hosts) {
  const auto source = as_exported(saved);
  constexpr std::int64_t most_devices = 1'000'000'000;
  SacctRecords records{source};
  SacctRow row{source, records};
  require_columns(row);

  ReadWorkload result;
  std::vector<LoggedJob> jobs;
  Programs programs;
  std::vector<std::pair<seconds, std::int64_t>> cpu_changes;
  std::int64_t widest = 1;
  std::set<std::string_view> seen;
  std::vector<std::size_t> unreadable;
  const auto skip = [&](const char* why) { ++result.skipped[why]; };
  while (const auto record = records.next()) {
    if (record->cells.empty()) {
      skip("that cannot be read");
      unreadable.push_back(record->line);
      continue;
    }
    row.read(*record);
    const auto id = row[row.has({"JobID"}) ? "JobID" : "JobIDRaw"];
    if (id.find('.') != std::string_view::npos) {
      skip("that are steps of jobs");
      continue;
    }
    const auto submit = row.time("Submit");
    const auto start = row.time("Start");
    const auto runtime = runtime_of(row, start);
    const auto cpus = row.amount(cpu_columns, "cpu");
    const auto nodes =
        std::max<std::int64_t>(row.amount({"AllocNodes", "NNodes", "ReqNodes"}, "node"), 1);
    const auto gpus = row.amount({}, "gres/gpu");
    if (std::max({cpus, nodes, gpus}) > most_devices)
      row.fail("this job has over a billion CPUs, GPUs or nodes");
    if (never_started(row, start, runtime)) {
      skip("that never started");
    } else if (cpus == 0) {
      skip("without processors");
    } else if (!runtime) {
      skip("that have not ended");
    } else if (!submit || *runtime < seconds{}) {
      skip("with missing or reversed times");
    } else if (!seen.insert(record->text).second) {
      skip("that repeat an earlier line");
    } else {
      // Only a cluster file says how many GPUs and how much memory there are, so without one the
      // jobs need neither.
      const bool has_cluster = hosts.cluster.has_value();
      jobs.push_back({.name = std::string{id},
                      .submit = *submit,
                      .runtime = *runtime,
                      .limit = limit_of(row, *runtime),
                      .cpus = cpus,
                      .gpus = has_cluster ? gpus : 0,
                      .mem_bytes = has_cluster ? memory_of(row, cpus, nodes) : 0,
                      .nodes = static_cast<std::uint32_t>(nodes),
                      .user = std::string{row["User"]},
                      .program = programs.share(std::string{row["JobName"]})});
      if (hosts.tree != nullptr) jobs.back().child = row["Account"];
      cpu_changes.emplace_back(start.value_or(*submit), cpus);
      cpu_changes.emplace_back(start.value_or(*submit) + *runtime, -cpus);
      widest = std::max(widest, cpus);
    }
  }
  if (!unreadable.empty()) result.warnings.insert(unreadable_text(source, unreadable));
  if (records.has_cut_resources()) {
    result.warnings.insert(fmt::format(
        "lists of resources that end in + are cut, and are left out: {}", sacct_advice));
  }
  const auto origin =
      jobs.empty() ? Duration{} : std::ranges::min_element(jobs, {}, &LoggedJob::submit)->submit;
  for (auto& job : jobs) job.submit -= origin;
  if (const auto over =
          std::ranges::count_if(jobs, [](const auto& job) { return job.runtime > job.limit; })) {
    result.warnings.insert(counted(over, "job") + " ran past the time limit, and will end at it");
  }
  if (const auto cluster = hosts.chosen()) {
    result.workload.workers = *cluster;
  } else {
    const auto peak = peak_of(std::move(cpu_changes), widest);
    result.workload.workers = machine_of(peak);
    result.warnings.insert(
        fmt::format("replaying on {}, the most that these jobs used at once; --procs or --cluster "
                    "gives the real machine",
                    counted(peak, "CPU")));
  }
  add_logged_jobs(std::move(jobs), hosts.tree, result);
  return result;
}

}  // namespace rota::config
