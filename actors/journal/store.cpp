#include "actors/journal/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/journal/schema.hpp"
#include "core/messages/screening.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// A client whose reply was lost may repeat its submission this long after the jobs were purged.
constexpr Duration token_life = std::chrono::hours{24};

#define SELECT_JOBS                                                                        \
  "SELECT " CHECKED(                                                                       \
      JOB_PROGRAM_COLUMNS) ", counts, flags, is_intact(state_checksum, " JOB_STATE_COLUMNS \
                           ") FROM jobs "

}  // namespace

// `recover` commits a migration.
Store::Store(const Path& file) : database_(file) { prepare_tables(database_); }

std::optional<std::string> Store::meta_bytes(std::string_view key) {
  auto rows = database_.query("SELECT " CHECKED(META_COLUMNS) "FROM meta WHERE key = ?", key);
  if (!rows.next()) return std::nullopt;
  if (!rows.get<bool>(2)) database_.fail(fmt::format("its {} cannot be read", key));
  return std::string{rows.bytes(1)};
}

template <class T>
T Store::meta(std::string_view key, T otherwise) {
  const auto bytes = meta_bytes(key);
  if (!bytes) return otherwise;
  if (auto value = transport::try_decode<T>(*bytes)) return *value;
  database_.fail(fmt::format("its {} cannot be read", key));
}

void Store::set_meta(std::string_view key, const std::string& value) {
  database_.run("INSERT OR REPLACE INTO meta VALUES(?1, ?2, checksum_of(?1, ?2))", key, value);
}

Shared<Table> Store::table_of(const JobRow& job) {
  const auto table = blobs_.read<Table>(job.table);
  return table && table->cells.size() == table->width() * job.options->indices.tasks() ? table
                                                                                       : nullptr;
}

Program Store::program_of(const JobRow& job) {
  return {job.command, job.options, blobs_.read<Words>(job.environment), table_of(job)};
}

void Store::write(const record::Submission& submission) {
  std::map<const void*, std::int64_t> stored{{nullptr, 0}};
  const auto id_of = [&](const auto& shared) {
    const auto [entry, is_new] = stored.try_emplace(shared.get());
    if (is_new) entry->second = blobs_.store(transport::encode(*shared));
    return entry->second;
  };
  if (!submission.token.empty()) {
    database_.run("INSERT INTO submissions VALUES(?1, ?2, ?3, checksum_of(?1, ?2, ?3))",
                  submission.token, submission.first, submission.time);
  }
  auto id = raw(submission.first);
  for (const auto& [name, program] : submission.jobs) {
    const auto& options = *program.options;
    database_.run(
        "INSERT INTO jobs VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 1, "
        "checksum_of(?1, ?2, ?3, ?4, ?5, ?6, ?7), checksum_of(?1, ?8, ?9, 1))",
        id, name, program.command, id_of(program.options), id_of(program.environment),
        id_of(program.table), submission.time, transport::encode(first_counts(options)),
        transport::encode(first_flags(options)));
    for (const auto& dependency : options.dependencies) {
      database_.run("INSERT OR IGNORE INTO dependencies VALUES(?1, ?2, checksum_of(?1, ?2))",
                    dependency.on.job, id);
    }
    ++id;
  }
  set_meta("next-job", transport::encode(id));
}

void Store::write(const record::JobChanged& change) {
  database_.run(
      "UPDATE jobs SET counts = ?1, flags = ?2, unfinished = ?3, "
      "state_checksum = checksum_of(id, ?1, ?2, ?3) WHERE id = ?4",
      transport::encode(change.counts), transport::encode(change.flags),
      change.counts.unfinished() > 0, change.job);
}

void Store::write(const record::OptionsChanged& change) {
  database_.run("UPDATE jobs SET options = ?1, " UPDATED_CHECKSUM(
                    JOB_PROGRAM_COLUMNS,
                    "id, name, command, ?1, environment, items, submitted") "WHERE id = ?2",
                blobs_.store(transport::encode(*change.options)), change.job);
}

void Store::write(const record::AttemptChanged& change) {
  const auto& [task, row, history] = change;
  if (row.result && row.result->outcome == Outcome::unstarted) {
    database_.run("DELETE FROM attempts WHERE job = ? AND position = ? AND number = ?", task.job,
                  task.position, row.number);
    return;
  }
  database_.run(
      "INSERT OR REPLACE INTO attempts VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, "
      "checksum_of(?1, ?2, ?3, ?4, ?5, ?6, ?7))",
      task.job, task.position, row.number, row.result && row.result->succeeded(), history.failures,
      history.losses, transport::encode(row));
}

void Store::write(const record::TasksEnded& ended) {
  database_.run(
      "INSERT OR REPLACE INTO ends VALUES(?1, ?2, ?3, ?4, ?5, ?6, "
      "checksum_of(?1, ?2, ?3, ?4, ?5, ?6))",
      ended.job, ended.tasks.begin, ended.tasks.end, ended.state, ended.reason, ended.time);
}

void Store::write(const record::TasksReopened& reopened) {
  const auto job = reopened.job;
  for (const auto& range : reopened.tasks.ranges()) {
    // A row may reach past either end. What sticks out at the back becomes a row of its own.
    database_.run(
        "INSERT INTO ends SELECT job, ?2, past, state, reason, time, "
        "checksum_of(job, ?2, past, state, reason, time) FROM "
        "(SELECT * FROM ends WHERE job = ?1 AND first < ?2 ORDER BY first DESC LIMIT 1) WHERE past "
        "> ?2",
        job, range.end);
    database_.run(
        "UPDATE ends SET past = min(past, ?2), " UPDATED_CHECKSUM(END_COLUMNS, "job, first, min(past, ?2), state, reason, time")
"WHERE job = ?1 AND "
        "first = (SELECT max(first) FROM ends WHERE job = ?1 AND first < ?2)",
        job, range.begin);
    database_.run("DELETE FROM ends WHERE job = ? AND first >= ? AND first < ?", job, range.begin,
                  range.end);
    database_.run(
        "UPDATE attempts SET failures = 0, losses = 0, " UPDATED_CHECKSUM(ATTEMPT_COLUMNS, "job, position, number, succeeded, 0, 0, details")
"WHERE job = ? AND position >= ? AND position < ?",
        job, range.begin, range.end);
  }
}

void Store::write(const WorkerInfo& worker) {
  database_.run("INSERT OR REPLACE INTO workers VALUES(?1, ?2, checksum_of(?1, ?2))", worker.id,
                transport::encode(worker));
}

void Store::write(const record::WorkerLeft& left) {
  database_.run("DELETE FROM workers WHERE id = ?", left.worker);
}

void Store::write(const SetSlices& shape) {
  set_meta("shape", transport::encode(std::optional{shape}));
}

void Store::write(const record::CategoryChanged& change) {
  const auto key = std::string{category_prefix} + change.name;
  if (change.category) return set_meta(key, transport::encode(*change.category));
  database_.run("DELETE FROM meta WHERE key = ?", key);
}

void Store::write(const PortionNews& news) {
  database_.run(
      "INSERT INTO outbox SELECT next, ?1, checksum_of(next, ?1) "
      "FROM (SELECT coalesce(max(place), 0) + 1 AS next FROM outbox)",
      transport::encode(news));
}

void Store::trim_outbox(std::uint64_t collected) {
  database_.run("DELETE FROM outbox WHERE place < min(?, (SELECT max(place) FROM outbox))",
                collected);
}

Collected Store::read_outbox(std::uint64_t after) {
  constexpr std::size_t page_bytes = std::size_t{4} << 20U;
  Collected page{.last = after};
  std::size_t bytes = 0;
  auto rows = database_.query(
      "SELECT " CHECKED(OUTBOX_COLUMNS) "FROM outbox WHERE place > ? ORDER BY place", after);
  while (rows.next()) {
    page.more = bytes >= page_bytes;
    if (page.more) break;
    auto news = transport::try_decode<PortionNews>(rows.bytes(1));
    if (!rows.get<bool>(2) || !news || !is_sound(*news))
      database_.fail("its outbox cannot be read");
    page.news.push_back(std::move(*news));
    page.last = rows.get<std::uint64_t>(0);
    bytes += rows.bytes(1).size();
  }
  return page;
}

void Store::write(const Totals& totals) {
  set_meta("totals", transport::encode(totals.all));
  counts_borrowed_ = counts_borrowed_ || totals.borrowed.total() > 0;
  if (counts_borrowed_) set_meta("borrowed", transport::encode(totals.borrowed));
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
  JobRow job{rows.get<JobId>(0),        std::string{rows.bytes(1)},
             Words{rows.bytes(2)},      blobs_.read<JobOptions>(rows.get<std::int64_t>(3)),
             rows.get<std::int64_t>(4), rows.get<std::int64_t>(5),
             rows.get<TimePoint>(6)};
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
  // In a row that has changed, the options may be those of another job.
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
  auto rows = database_.query(SELECT_JOBS "WHERE id = ?", id);
  return read_job(rows);
}

std::optional<Store::JobRow> Store::next_job(JobId from, bool only_unfinished) {
  auto rows = database_.query(
      only_unfinished ? SELECT_JOBS
          "INDEXED BY unfinished_jobs WHERE unfinished AND id >= ? ORDER BY id LIMIT 1"
                      : SELECT_JOBS "WHERE id >= ? ORDER BY id LIMIT 1",
      from);
  auto row = read_job(rows);
  if (row && row->id < from) database_.fail("its jobs are out of order");
  return row;
}

Counts Store::count_tasks(JobId first, JobId last) {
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

JobId Store::next_id() { return meta("next-job", JobId{1}); }

std::vector<Store::End> Store::ends(JobId job, TaskSet::Range range) {
  std::vector<End> result;
  auto rows = database_.query(
      "SELECT max(first, ?2), min(past, ?3), state, reason, time, is_intact(checksum, " END_COLUMNS
      ") "
      "FROM ends WHERE job = ?1 AND "
      "first < ?3 AND past > ?2 AND "
      "first >= coalesce((SELECT max(first) FROM ends WHERE job = ?1 AND first <= ?2), 0) ORDER BY "
      "first",
      job, range.begin, range.end);
  while (rows.next()) {
    if (!rows.get<bool>(5))
      database_.fail(fmt::format("a result of job {} cannot be read", raw(job)));
    result.push_back({{rows.get<Position>(0), rows.get<Position>(1)},
                      std::clamp(rows.get<State>(2), State::completed, State::cancelled),
                      rows.get<Reason>(3),
                      rows.get<TimePoint>(4)});
  }
  return result;
}

std::vector<AttemptRow> Store::attempts(const TaskId& task) {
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

StoredJob Store::load(JobRow row) {
  StoredJob job{row.id, row.submitted, program_of(row), std::move(row.flags), row.counts};
  job.name = std::move(row.name);
  job.damaged = row.damaged || !job.program.environment || (row.table != 0 && !job.program.table);
  if (std::int64_t ended = row.counts.total() - row.counts.unfinished(); ended > 0) {
    for (const auto& end : ends(row.id, {0, row.options->indices.tasks()})) {
      auto group = std::ranges::find_if(job.ends, [&](const auto& one) {
        return one.state == end.state && one.reason == end.reason;
      });
      if (group == job.ends.end()) group = job.ends.insert(group, {end.state, end.reason, {}});
      group->tasks.insert(end.tasks);
      ended -= end.tasks.end - end.tasks.begin;
    }
    // A task whose result has gone missing would run again.
    if (ended > 0 && !job.damaged)
      database_.fail(fmt::format("a result of job {} is missing", raw(row.id)));
  }
  auto rows = database_.query(
      "SELECT position, failures, losses, details, is_intact(checksum, " ATTEMPT_COLUMNS
      ") "
      "FROM attempts WHERE job = ? AND NOT succeeded "
      "ORDER BY position, number",
      row.id);
  while (rows.next()) {
    const auto position = rows.get<Position>(0);
    auto read = rows.get<bool>(4) ? transport::try_decode<AttemptRow>(rows.bytes(3)) : std::nullopt;
    job.damaged =
        job.damaged || !read || (read->parts.empty() && !read->result) || !read->request.is_sound();
    if (job.damaged) break;
    auto& attempt = *read;
    if (attempt.result) {
      auto& history = job.histories[position];
      history.attempts = attempt.number;
      history.failures = rows.get<std::uint32_t>(1);
      history.losses = rows.get<std::uint32_t>(2);
      if (attempt.result->is_failure() && attempt.workers.size() == 1)
        history.add_failure_on(attempt.workers.front());
    } else {
      job.running.push_back({{row.id, position}, std::move(attempt), {}});
    }
  }
  if (job.damaged) job.running.clear();  // Their workers are then told to stop them.
  return job;
}

void Store::add_prerequisites(std::map<JobId, StoredJob>& jobs) {
  std::set<JobId> missing;
  for (const auto& [id, stored] : jobs) {
    for (const auto& dependency : stored.program.options->dependencies) {
      if (!jobs.contains(dependency.on.job)) missing.insert(dependency.on.job);
    }
  }
  for (const auto id : missing) {
    if (auto row = job(id)) jobs.emplace(id, load(std::move(*row)));
  }
}

Totals Store::totals() {
  const Totals totals{meta("totals", Counts{}), meta("borrowed", Counts{})};
  counts_borrowed_ = counts_borrowed_ || totals.borrowed.total() > 0;
  return totals;
}

void Store::roll_back() {
  database_.roll_back();
  blobs_.forget();
}

void Store::reclaim() {
  blobs_.forget();
  database_.begin();
  // A submission's jobs reach up to the next one's first, and its token lasts while any is left.
  database_.run(R"(
    DELETE FROM submissions WHERE coalesce(time, 0) < ? AND first_job IN (
      SELECT first_job FROM (SELECT first_job, lead(first_job, 1, 1 << 62) OVER (ORDER BY first_job) AS past
                             FROM (SELECT DISTINCT first_job FROM submissions))
      WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id >= first_job AND id < past))
  )",
                os::wall_clock() - token_life);
  database_.execute(R"(
    DELETE FROM blobs WHERE id NOT IN (SELECT options FROM jobs UNION SELECT environment FROM jobs UNION SELECT items FROM jobs);
    DELETE FROM dependencies WHERE job NOT IN (SELECT id FROM jobs);
    COMMIT;
    PRAGMA incremental_vacuum;
    PRAGMA wal_checkpoint(TRUNCATE);
  )");
}

HighWater Store::high_water() {
  return {next_id(), meta<std::uint64_t>("commits", 0), meta<std::uint64_t>("epoch", 0)};
}

void Store::raise_to(const HighWater& reached) {
  const auto own = high_water();
  set_meta("next-job", transport::encode(std::max(own.next_job, reached.next_job)));
  set_meta("epoch", transport::encode(std::max(own.epoch, reached.epoch)));
}

void Store::commit() {
  if (!database_.in_transaction()) return;
  set_meta("commits", transport::encode(commits_ + 1));
  database_.commit();
  ++commits_;
}

Recovery Store::recover() {
  const auto reached = high_water();
  commits_ = reached.commits;
  Recovery recovery{reached.epoch + 1,
                    reached.next_job,
                    totals(),
                    {},
                    {},
                    meta("shape", std::optional<SetSlices>{})};
  std::map<JobId, StoredJob> jobs;
  for (auto row = next_job(JobId{1}, true); row;
       row = next_job(JobId{raw(jobs.rbegin()->first) + 1}, true)) {
    const auto id = row->id;
    jobs.emplace_hint(jobs.end(), id, load(std::move(*row)));
  }
  add_prerequisites(jobs);
  for (auto& entry : jobs) recovery.jobs.push_back(std::move(entry.second));
  for (auto rows = database_.query("SELECT " CHECKED(WORKER_COLUMNS) "FROM workers");
       rows.next();) {
    // One that cannot be read is as good as lost, and its tasks run again.
    auto worker =
        rows.get<bool>(2) ? transport::try_decode<WorkerInfo>(rows.bytes(1)) : std::nullopt;
    if (worker && worker->capacity.is_sound()) recovery.workers.push_back(std::move(*worker));
  }
  for (auto rows = database_.query("SELECT " CHECKED(META_COLUMNS) "FROM meta"); rows.next();) {
    // One that cannot be read is learned again.
    const auto key = rows.bytes(0);
    if (!key.starts_with(category_prefix) || !rows.get<bool>(2)) continue;
    if (const auto category = transport::try_decode<Category>(rows.bytes(1)))
      recovery.categories.emplace(key.substr(category_prefix.size()), *category);
  }
  std::ranges::sort(recovery.workers, {}, &WorkerInfo::name);
  database_.begin();
  set_meta("epoch", transport::encode(recovery.epoch));
  commit();
  add_missing_checksums(database_);
  return recovery;
}

void Store::fill(Lookup& lookup) {
  if (const auto* submit = std::get_if<Submit>(&lookup.request)) {
    auto rows = database_.query(
        "SELECT " CHECKED(SUBMISSION_COLUMNS) "FROM submissions WHERE token = ?", submit->token);
    if (rows.next()) {
      if (!rows.get<bool>(3)) database_.fail("a submission cannot be read");
      lookup.first_of_token = rows.get<JobId>(1);
    }
  }
  std::map<JobId, StoredJob> jobs;
  for (auto wanted = lookup.ids; !wanted.empty();) {
    const auto id = wanted.back();
    wanted.pop_back();
    auto row = jobs.contains(id) ? std::nullopt : job(id);
    if (!row) continue;
    jobs.emplace(id, load(std::move(*row)));
    auto rows = database_.query(
        "SELECT " CHECKED(DEPENDENCY_COLUMNS) "FROM dependencies WHERE prerequisite = ?", id);
    while (lookup.with_dependants && rows.next()) {
      if (!rows.get<bool>(2))
        database_.fail(fmt::format("a dependency on job {} cannot be read", raw(id)));
      wanted.push_back(rows.get<JobId>(1));
    }
  }
  if (lookup.with_dependants) add_prerequisites(jobs);
  for (auto& entry : jobs) lookup.jobs.push_back(std::move(entry.second));
}

}  // namespace rota::actors
