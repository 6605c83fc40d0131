#include "actors/journal/purge.hpp"

#include "actors/journal/listing.hpp"
#include "actors/journal/schema.hpp"
#include "actors/tree/child_folders.hpp"
#include "core/model/errors.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// A page is one transaction, which must be short, and on a full disk must fit the reserve.
constexpr std::int64_t most_tasks_in_a_page = 2'000;
constexpr int most_jobs_to_examine = 20'000;

/// Returns the oldest of the `keep` newest ended jobs.
JobId first_kept(Store& store, std::int64_t keep) {
  if (keep == 0) return store.meta().next_job();
  auto rows = store.database().query(
      "SELECT id FROM jobs WHERE NOT unfinished ORDER BY id DESC LIMIT 1 OFFSET ?", keep - 1);
  return rows.next() ? rows.get<JobId>(0) : JobId{};
}

WallTime end_time_of(Store& store, JobId job) {
  auto rows = store.database().query("SELECT max(time) FROM ends WHERE job = ?", job);
  return rows.next() ? rows.get<WallTime>(0) : WallTime{};
}

Lookup::Purgeable as_purgeable(const Store::JobRow& job, const os::Folder& folder,
                               const Purge& request) {
  const bool loses_a_queue = job.options->child && !request.output_only;
  return {.job = job.id,
          .tasks = job.counts,
          .is_portion = job.options->origin != nullptr,
          .unfinished_below = loses_a_queue ? unfinished_tasks_in(folder.child(job.id)) : 0};
}

}  // namespace

void find_purgeable(Store& store, const os::Folder& folder, const Purge& request, Lookup& lookup) {
  // The first page checks the file, because on a broken page a purge would fail half-way or could
  // not give the room back.
  if (request.from <= JobId{1} && is_quick_to_check(store.database()))
    check_pages(store.database());
  for (const auto id : request.jobs) {
    const auto job = find_job(store, {id, {}}).row;
    if (job.counts.unfinished() > 0)
      throw InputError("job " + JobRef{id, {}}.text() + " has not ended: cancel it first");
    lookup.purgeable.push_back(as_purgeable(job, folder, request));
  }
  if (!request.jobs.empty()) return;

  const auto past = first_kept(store, request.keep);
  std::int64_t tasks = 0;
  auto job = store.next_job(request.from, /*only_unfinished=*/false);
  for (int looked_at = 0; job && job->id < past;
       job = store.next_job(JobId{raw(job->id) + 1}, /*only_unfinished=*/false)) {
    if (tasks >= most_tasks_in_a_page || ++looked_at > most_jobs_to_examine) {
      lookup.more = job->id;
      return;
    }
    if (job->counts.unfinished() > 0 ||
        (request.ended_before && end_time_of(store, job->id) > *request.ended_before))
      continue;
    lookup.purgeable.push_back(as_purgeable(*job, folder, request));
    tasks += job->counts.total();
  }
}

void erase_jobs(Store& store, const record::Purged& purged) {
  auto& database = store.database();
  for (const auto job : purged.jobs) {
    for (auto rows = database.query(
             "SELECT details FROM attempts WHERE job = ? AND is_intact(checksum, " ATTEMPT_COLUMNS
             ")",
             job);
         rows.next();) {
      if (const auto attempt = transport::try_decode<AttemptRow>(rows.bytes(0))) {
        database.run("DELETE FROM chunks WHERE attempt = ?", attempt->id);
      }
    }
    if (purged.output_only) continue;
    database.run("DELETE FROM attempts WHERE job = ?", job);
    database.run("DELETE FROM ends WHERE job = ?", job);
    database.run("DELETE FROM unreported WHERE job = ?", job);
    database.run("DELETE FROM dependencies WHERE prerequisite = ?", job);
    database.run("DELETE FROM jobs WHERE id = ?", job);
  }
}

}  // namespace rota::actors
