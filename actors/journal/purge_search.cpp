#include "actors/journal/purge_search.hpp"

#include "actors/journal/listing.hpp"
#include "actors/journal/purge.hpp"
#include "actors/journal/schema.hpp"
#include "actors/tree/child_folders.hpp"
#include "core/model/errors.hpp"

namespace rota::actors {
namespace {

/// The effort counts the ends that are read, and a page takes a millisecond or two.
constexpr std::int64_t search_effort_of_a_page = 10'000;
constexpr std::int64_t search_effort_of_a_job = 20;

/// Returns the oldest of the `keep` newest ended jobs.
JobId first_kept(Store& store, std::int64_t keep) {
  if (keep == 0) return store.meta().next_job();
  auto rows = store.database().query(
      "SELECT id FROM jobs WHERE NOT unfinished ORDER BY id DESC LIMIT 1 OFFSET ?", keep - 1);
  return rows.next() ? rows.get<JobId>(0) : JobId{};
}

}  // namespace

Lookup::Purgeable PurgeSearch::describe(const Store::JobRow& job, const Purge& request) const {
  const bool loses_a_queue = job.options->child && !request.output_only;
  return {.job = job.id,
          .tasks = job.counts,
          .is_portion = job.options->origin != nullptr,
          .unfinished_below = loses_a_queue ? unfinished_tasks_in(folder_.child(job.id)) : 0};
}

PurgeSearch::Age PurgeSearch::age_of(const Store::JobRow& job, WallTime ended_before,
                                     Search& search, std::int64_t& effort) {
  auto& until = search.old_until;
  if (until.job != job.id) until = {job.id, 0};
  for (auto rows = store_.database().query(
           "SELECT first, time FROM ends WHERE job = ? AND first >= ? ORDER BY first", job.id,
           until.position);
       rows.next();) {
    until.position = rows.get<Position>(0);
    if (rows.get<WallTime>(1) > ended_before) return Age::recent;
    if (--effort <= 0) return Age::unknown;
  }
  return Age::old;
}

void PurgeSearch::find(const Purge& request, Lookup& lookup) {
  const auto& client = lookup.caller.client;
  const bool is_first_page = request.from == JobId{};
  // On a broken page of the file, a purge would fail half-way or could not give the room back.
  if (is_first_page && is_quick_to_check(store_.database())) check_pages(store_.database());
  for (const auto id : request.jobs) {
    const auto job = find_job(store_, {id, {}}).row;
    if (job.counts.unfinished() > 0)
      throw InputError("job " + JobRef{id, {}}.text() + " has not ended: cancel it first");
    lookup.purgeable.push_back(describe(job, request));
  }
  if (!request.jobs.empty()) return;

  if (is_first_page || !searches_.contains(client))
    searches_[client] = {.first_kept = first_kept(store_, request.keep)};
  auto& search = searches_[client];
  std::int64_t tasks = 0;
  auto effort = search_effort_of_a_page;
  for (auto job = store_.next_job(request.from, /*only_unfinished=*/false);
       job && job->id < search.first_kept;
       job = store_.next_job(JobId{raw(job->id) + 1}, /*only_unfinished=*/false)) {
    effort -= search_effort_of_a_job;
    auto age = job->counts.unfinished() > 0 ? Age::recent : Age::old;
    if (tasks >= most_tasks_erased_at_once || effort <= 0) {
      age = Age::unknown;
    } else if (age == Age::old && request.ended_before) {
      age = age_of(*job, *request.ended_before, search, effort);
    }
    if (age == Age::unknown) {
      lookup.more = job->id;
      return;
    }
    if (age == Age::recent) continue;
    lookup.purgeable.push_back(describe(*job, request));
    tasks += job->counts.total();
  }
  searches_.erase(client);
}

}  // namespace rota::actors
