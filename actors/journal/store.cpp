#include "actors/journal/store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// `read_job` takes the rows of a statement that begins like this.
#define SELECT_JOBS                                                          \
  "SELECT " JOB_PROGRAM_COLUMNS ", is_intact(checksum, " JOB_PROGRAM_COLUMNS \
  "), counts, flags, "                                                       \
  "is_intact(state_checksum, " JOB_STATE_COLUMNS ") FROM jobs "

}  // namespace

Store::Store(const Path& file, Database::Use use) : database_(file, use) {
  if (use == Database::Use::writing) {
    prepare_tables(database_);
  } else {
    prepare_for_reading(database_);
  }
}

void Store::raise_to(const HighWater& reached) {
  const auto own = high_water();
  meta_.set_next_job(std::max(own.next_job, reached.next_job));
  meta_.set_epoch(std::max(own.epoch, reached.epoch));
}

void Store::begin_next_epoch(const HighWater& reached) {
  commits_ = reached.commits;
  database_.begin();
  meta_.set_epoch(reached.epoch + 1);
  commit();
}

void Store::commit() {
  if (!database_.in_transaction()) return;
  flush();
  meta_.set_commits(commits_ + 1);
  database_.commit();
  ++commits_;
}

void Store::roll_back() {
  database_.roll_back();
  writer_.discard();
  blobs_.clear_cache();
}

Shared<Table> Store::table_of(const JobRow& job) {
  if (job.options->calls) return nullptr;
  auto table = blobs_.read<Table>(job.table);
  if (!table || table->cells.size() != table->width() * job.options->indices.tasks())
    return nullptr;
  return table;
}

Shared<PayloadList> Store::arguments_of(const JobRow& job) {
  auto arguments = job.options->calls ? blobs_.read<PayloadList>(job.table) : nullptr;
  return arguments && arguments->size() == job.options->indices.tasks() ? arguments : nullptr;
}

Program Store::program_of(const JobRow& job) {
  return {job.command, job.options, blobs_.read<Words>(job.environment), table_of(job),
          arguments_of(job)};
}

Store::JobRow Store::JobRow::stand_in(JobId id, std::int64_t tasks) {
  JobOptions options;
  if (tasks > 1 && tasks <= std::int64_t{max_tasks_per_job})
    options.indices.append(1, 1, static_cast<std::uint32_t>(tasks));
  const std::string name = "(damaged)";
  return {.id = id,
          .name = name,
          .command = join_words({name}),
          .options = share(std::move(options)),
          .damaged = true};
}

std::optional<Store::JobRow> Store::read_job(Database::Rows& rows) {
  if (!rows.next()) return std::nullopt;
  JobRow job{.id = rows.get<JobId>(0),
             .name = std::string{rows.bytes(1)},
             .command = Words{rows.bytes(2)},
             .options = blobs_.read<JobOptions>(rows.get<std::int64_t>(3)),
             .environment = rows.get<std::int64_t>(4),
             .table = rows.get<std::int64_t>(5),
             .submitted = rows.get<WallTime>(6)};
  const bool has_program = rows.get<bool>(7) && job.command.ends_with('\0');
  const auto counts =
      rows.get<bool>(10) ? transport::try_decode<JobCounts>(rows.bytes(8)) : std::nullopt;
  const auto flags = transport::try_decode<JobFlags>(rows.bytes(9));
  const bool has_options = job.options && job.options->request.is_sound();
  if (has_program && has_options && counts && flags) {
    job.counts = *counts;
    job.flags = *flags;
    return job;
  }
  auto stand_in = JobRow::stand_in(job.id, counts ? counts->total() : 1);
  // If the row has changed, it may point to another job's options. They are then used only if their
  // number of tasks does not contradict the counts.
  if (has_options &&
      (has_program || !counts || std::cmp_equal(job.options->indices.tasks(), counts->total())))
    stand_in.options = job.options;
  if (has_program) {
    job.options = stand_in.options;
    job.damaged = true;
  } else {
    job = std::move(stand_in);
  }
  job.counts = counts ? *counts : count_from_ends(job);
  return job;
}

JobCounts Store::count_from_ends(const JobRow& job) {
  auto counts = first_counts(*job.options);
  const auto waiting = job.options->hold ? State::held : State::pending;
  for (const auto& end : ends(job.id, {0, job.options->indices.tasks()})) {
    const auto tasks = static_cast<std::int32_t>(end.tasks.end - end.tasks.begin);
    counts[waiting] -= tasks;
    counts[end.state] += tasks;
  }
  return counts;
}

std::optional<Store::JobRow> Store::job(JobId id) {
  flush();
  auto rows = database_.query(SELECT_JOBS "WHERE id = ?", id);
  return read_job(rows);
}

std::optional<Store::JobRow> Store::next_job(JobId from, bool only_unfinished) {
  flush();
  constexpr const char* next_of_any = SELECT_JOBS "WHERE id >= ? ORDER BY id LIMIT 1";
  constexpr const char* next_unfinished =
      SELECT_JOBS "INDEXED BY unfinished_jobs WHERE unfinished AND id >= ? ORDER BY id LIMIT 1";
  auto rows = database_.query(only_unfinished ? next_unfinished : next_of_any, from);
  auto row = read_job(rows);
  if (row && row->id < from) database_.fail("its jobs are out of order");
  return row;
}

std::optional<Store::JobRow> Store::previous_job(JobId from) {
  flush();
  auto rows = database_.query(SELECT_JOBS "WHERE id <= ? ORDER BY id DESC LIMIT 1", from);
  auto row = read_job(rows);
  if (row && row->id > from) database_.fail("its jobs are out of order");
  return row;
}

TaskSet Store::started_tasks(JobId job, TaskSet::Range range, std::uint32_t most) {
  flush();
  TaskSet started;
  auto rows = database_.query(
      "SELECT position FROM attempts WHERE job = ? AND position >= ? AND position < ? "
      "ORDER BY position",
      job, range.begin, range.end);
  while (started.size() < most && rows.next()) started.insert(rows.get<Position>(0));
  return started;
}

Counts Store::count_tasks(JobId first, JobId last) {
  flush();
  Counts total;
  auto rows = database_.query("SELECT counts, id, is_intact(state_checksum, " JOB_STATE_COLUMNS
                              ") FROM jobs WHERE id BETWEEN ? AND ?",
                              first, last);
  while (rows.next()) {
    const auto counts =
        rows.get<bool>(2) ? transport::try_decode<JobCounts>(rows.bytes(0)) : std::nullopt;
    total.add(counts ? *counts : job(rows.get<JobId>(1)).value_or(JobRow{}).counts);
  }
  return total;
}

std::vector<Store::End> Store::ends(JobId job, TaskSet::Range range) {
  flush();
  std::vector<End> result;
  auto rows = database_.query(
      "SELECT max(first, ?2), min(past, ?3), state, reason, time, is_intact(checksum, " END_COLUMNS
      ") FROM ends WHERE job = ?1 AND first < ?3 AND past > ?2 AND "
      "first >= coalesce((SELECT max(first) FROM ends WHERE job = ?1 AND first <= ?2), 0) "
      "ORDER BY first",
      job, range.begin, range.end);
  while (rows.next()) {
    if (!rows.get<bool>(5))
      database_.fail(fmt::format("a result of job {} cannot be read", raw(job)));
    result.push_back({.tasks = {rows.get<Position>(0), rows.get<Position>(1)},
                      .state = std::clamp(rows.get<State>(2), State::completed, State::cancelled),
                      .reason = rows.get<Reason>(3),
                      .time = rows.get<WallTime>(4)});
  }
  return result;
}

std::vector<AttemptRow> Store::attempts(const TaskId& task) {
  flush();
  std::vector<AttemptRow> result;
  auto rows = database_.query(
      "SELECT " CHECKED(
          ATTEMPT_COLUMNS) "FROM attempts WHERE job = ? AND position = ? ORDER BY number",
      task.job, task.position);
  while (rows.next()) {
    auto attempt =
        rows.get<bool>(7) ? transport::try_decode<AttemptRow>(rows.bytes(6)) : std::nullopt;
    if (!attempt) database_.fail(fmt::format("an attempt of job {} cannot be read", raw(task.job)));
    result.push_back(std::move(*attempt));
  }
  return result;
}

std::vector<TaskSet::Range> ranges_to_search(const TaskSet& tasks) {
  constexpr std::size_t most_searched_apart = 256;
  const auto ranges = tasks.ranges();
  if (ranges.size() <= most_searched_apart) return {ranges.begin(), ranges.end()};
  return {{ranges.front().begin, ranges.back().end}};
}

}  // namespace rota::actors
