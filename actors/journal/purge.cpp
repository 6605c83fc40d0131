#include "actors/journal/purge.hpp"

#include <algorithm>

#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// Deletes the output of the next few tasks. Returns false if it has stopped for lack of `budget`.
bool erase_output(Database& database, Leftover& leftover, std::int64_t& budget) {
  constexpr std::int64_t chunks_for_a_task = 4;
  for (auto rows = database.query("SELECT position, details, is_intact(checksum, " ATTEMPT_COLUMNS
                                  ") FROM attempts WHERE job = ? AND position >= ? "
                                  "ORDER BY position, number",
                                  leftover.job, leftover.from);
       rows.next();) {
    // A call ends only between tasks, or in a task whose output it has made shorter.
    const auto position = rows.get<Position>(0);
    if (std::exchange(leftover.from, position) != position && budget <= 0) return false;
    --budget;
    const auto attempt =
        rows.get<bool>(2) ? transport::try_decode<AttemptRow>(rows.bytes(1)) : std::nullopt;
    if (!attempt) continue;
    // The last chunks go first, so that a reader meanwhile finds a shorter output without a gap.
    constexpr auto most_chunks = chunks_for_a_task * most_tasks_erased_at_once;
    database.run(
        "DELETE FROM chunks WHERE attempt = ?1 AND "
        "serial > (SELECT max(serial) FROM chunks WHERE attempt = ?1) - ?2",
        attempt->id, most_chunks);
    budget -= database.changed_rows() / chunks_for_a_task;
    if (database.changed_rows() > 0 &&
        database.query("SELECT 1 FROM chunks WHERE attempt = ?", attempt->id).next()) {
      budget = 0;
      return false;
    }
  }
  leftover.from = max_tasks_per_job;
  return true;
}

/// Deletes the next few of a job's rows, as far as `budget` lasts. Returns whether none is left.
bool erase_rows(Database& database, Leftover& leftover, std::int64_t& budget) {
  const bool has_no_output = erase_output(database, leftover, budget);
  if (leftover.output_only) return has_no_output;
  database.run("DELETE FROM attempts WHERE job = ? AND position < ?", leftover.job, leftover.from);
  if (!has_no_output) return false;
  constexpr std::int64_t ends_for_a_task = 4;
  constexpr auto most_ends = ends_for_a_task * most_tasks_erased_at_once;
  database.run(
      "DELETE FROM ends WHERE job = ?1 AND first < "
      "coalesce((SELECT first FROM ends WHERE job = ?1 ORDER BY first LIMIT 1 OFFSET ?2), 1 << 62)",
      leftover.job, most_ends);
  budget -= database.changed_rows() / ends_for_a_task;
  return database.changed_rows() < most_ends;
}

void erase_job_itself(Store& store, JobId id) {
  auto& database = store.database();
  if (const auto job = store.job(id)) {
    for (const auto& dependency : job->options->dependencies)
      database.run("DELETE FROM dependencies WHERE prerequisite = ? AND job = ?", dependency.on.job,
                   id);
  }
  database.run("DELETE FROM unreported WHERE job = ?", id);
  database.run("DELETE FROM dependencies WHERE prerequisite = ?", id);
  database.run("DELETE FROM jobs WHERE id = ?", id);
}

std::vector<Leftover> leftovers_in(Store& store) {
  return store.meta().leftovers().value_or(std::vector<Leftover>{});
}

}  // namespace

void erase_jobs(Store& store, const record::Purged& purged) {
  if (purged.jobs.empty()) return;
  store.flush();
  auto leftovers = leftovers_in(store);
  auto budget = 2 * most_tasks_erased_at_once;
  for (const auto job : purged.jobs) {
    if (!purged.output_only) erase_job_itself(store, job);
    Leftover leftover{job, purged.output_only};
    if (budget <= 0 || !erase_rows(store.database(), leftover, budget))
      leftovers.push_back(leftover);
  }
  store.meta().set_leftovers(leftovers);
}

bool erase_some_leftovers(Store& store) {
  auto leftovers = leftovers_in(store);
  if (leftovers.empty()) return false;
  store.database().begin();
  for (auto budget = most_tasks_erased_at_once; budget > 0 && !leftovers.empty(); --budget) {
    if (erase_rows(store.database(), leftovers.back(), budget)) leftovers.pop_back();
  }
  store.meta().set_leftovers(leftovers);
  return !leftovers.empty();
}

void erase_leftover_of(Store& store, JobId job) {
  auto leftovers = leftovers_in(store);
  if (std::erase_if(leftovers, [&](const Leftover& one) { return one.job == job; }) == 0) return;
  store.flush();
  Leftover leftover{.job = job, .output_only = true};
  for (bool is_done = false; !is_done;) {
    auto budget = most_tasks_erased_at_once;
    is_done = erase_rows(store.database(), leftover, budget);
  }
  store.meta().set_leftovers(leftovers);
}

}  // namespace rota::actors
