#include "actors/journal/loading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

using JobsById = std::map<JobId, StoredJob>;

/// Adds the job's ended tasks, grouped by their state and reason.
void load_ends(Store& store, StoredJob& job) {
  std::int64_t unaccounted = job.counts.total() - job.counts.unfinished();
  if (unaccounted <= 0) return;
  for (const auto& end : store.ends(job.id, {0, job.program.options->indices.tasks()})) {
    auto group = std::ranges::find_if(job.ends, [&](const auto& known) {
      return known.state == end.state && known.reason == end.reason;
    });
    if (group == job.ends.end()) group = job.ends.insert(group, {end.state, end.reason, {}});
    group->tasks.insert(end.tasks);
    unaccounted -= end.tasks.end - end.tasks.begin;
  }
  // A task whose result has gone missing would run again.
  if (unaccounted > 0 && !job.damaged)
    store.database().fail(fmt::format("a result of job {} is missing", raw(job.id)));
}

/// Adds the job's running attempts, and the history of each task that has run without success.
void load_attempts(Database& database, StoredJob& job) {
  auto rows = database.query(
      "SELECT position, failures, losses, details, is_intact(checksum, " ATTEMPT_COLUMNS
      ") FROM attempts WHERE job = ? AND NOT succeeded ORDER BY position, number",
      job.id);
  while (rows.next()) {
    const auto position = rows.get<Position>(0);
    auto attempt =
        rows.get<bool>(4) ? transport::try_decode<AttemptRow>(rows.bytes(3)) : std::nullopt;
    // Only the attempt of a child can run on no worker.
    if (job.damaged || !attempt ||
        (attempt->parts.empty() && !attempt->result && !job.program.options->child) ||
        !attempt->request.is_sound()) {
      job.damaged = true;
      job.running.clear();  // The queue then tells their workers to stop those attempts.
      return;
    }
    if (!attempt->result) {
      job.running.push_back({.task = {job.id, position}, .row = std::move(*attempt)});
      continue;
    }
    auto& history = job.histories[position];
    history.attempts = attempt->number;
    history.interruption = attempt->result->interruption;
    history.failures = rows.get<std::uint32_t>(1);
    history.losses = rows.get<std::uint32_t>(2);
    const bool was_resumable =
        job.program.options->resumes > 0 && attempt->result->outcome == Outcome::timeout;
    if (attempt->result->is_failure() && !was_resumable && attempt->workers.size() == 1)
      history.add_failure_on(attempt->workers.front());
  }
}

StoredJob load_job(Store& store, Store::JobRow row) {
  StoredJob job{.id = row.id,
                .submitted = row.submitted,
                .program = store.program_of(row),
                .flags = std::move(row.flags),
                .counts = row.counts,
                .name = std::move(row.name)};
  job.damaged = row.damaged || !job.program.environment ||
                (row.table != 0 && !job.program.table && !job.program.arguments);
  load_ends(store, job);
  load_attempts(store.database(), job);
  return job;
}

/// Adds the jobs on which these depend directly.
void add_prerequisites(Store& store, JobsById& jobs) {
  std::set<JobId> missing;
  for (const auto& [id, job] : jobs) {
    for (const auto& dependency : job.program.options->dependencies) {
      if (!jobs.contains(dependency.on.job)) missing.insert(dependency.on.job);
    }
  }
  for (const auto id : missing) {
    if (auto row = store.job(id)) jobs.emplace(id, load_job(store, std::move(*row)));
  }
}

/// Returns the workers in order of name. One that cannot be read is left out, so it counts as lost
/// and its tasks run again.
std::vector<WorkerInfo> load_workers(Database& database) {
  std::vector<WorkerInfo> workers;
  for (auto rows = database.query("SELECT " CHECKED(WORKER_COLUMNS) "FROM workers"); rows.next();) {
    auto worker =
        rows.get<bool>(2) ? transport::try_decode<WorkerInfo>(rows.bytes(1)) : std::nullopt;
    if (worker && worker->capacity.is_sound()) workers.push_back(std::move(*worker));
  }
  std::ranges::sort(workers, {}, &WorkerInfo::name);
  return workers;
}

/// Returns the first job of the submission that had this token, if there was one.
std::optional<JobId> first_job_of_token(Database& database, const std::string& token) {
  auto rows = database.query(
      "SELECT " CHECKED(SUBMISSION_COLUMNS) "FROM submissions WHERE token = ?", token);
  if (!rows.next()) return std::nullopt;
  if (!rows.get<bool>(3)) database.fail("a submission cannot be read");
  return rows.get<JobId>(1);
}

void add_dependants(Database& database, JobId job, std::vector<JobId>& to) {
  auto rows = database.query(
      "SELECT " CHECKED(DEPENDENCY_COLUMNS) "FROM dependencies WHERE prerequisite = ?", job);
  while (rows.next()) {
    if (!rows.get<bool>(2))
      database.fail(fmt::format("a dependency on job {} cannot be read", raw(job)));
    to.push_back(rows.get<JobId>(1));
  }
}

}  // namespace

Recovery recover_queue(Store& store) {
  const auto reached = store.high_water();
  Recovery recovery{
      .epoch = reached.epoch + 1, .next_job = reached.next_job, .totals = store.meta().totals()};
  JobsById jobs;
  JobId from{1};
  while (auto row = store.next_job(from, /*only_unfinished=*/true)) {
    const auto id = row->id;
    jobs.emplace_hint(jobs.end(), id, load_job(store, std::move(*row)));
    from = JobId{raw(id) + 1};
  }
  add_prerequisites(store, jobs);
  for (auto& [id, job] : jobs) recovery.jobs.push_back(std::move(job));
  recovery.workers = load_workers(store.database());
  recovery.categories = store.meta().categories();
  recovery.groups = store.meta().groups();
  recovery.worker_notes = store.meta().worker_notes();
  recovery.backup_epoch = store.meta().backup_epoch();
  store.begin_next_epoch(reached);
  add_missing_checksums(store.database());
  add_listing_indexes(store.database());
  return recovery;
}

void fill_lookup(Store& store, Lookup& lookup) {
  if (const auto* submit = std::get_if<Submit>(&lookup.request)) {
    if (const auto first = first_job_of_token(store.database(), submit->token))
      lookup.first_of_token = first;
  }
  JobsById jobs;
  for (auto wanted = lookup.ids; !wanted.empty();) {
    const auto id = wanted.back();
    wanted.pop_back();
    auto row = jobs.contains(id) ? std::nullopt : store.job(id);
    if (!row) continue;
    jobs.emplace(id, load_job(store, std::move(*row)));
    if (lookup.with_dependants) add_dependants(store.database(), id, wanted);
  }
  if (lookup.with_dependants) add_prerequisites(store, jobs);
  for (auto& [id, job] : jobs) lookup.jobs.push_back(std::move(job));
}

}  // namespace rota::actors
