#include "actors/queue/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/data/contents.hpp"
#include "core/messages/screening.hpp"
#include "transport/codec.hpp"

namespace rota {
namespace {

constexpr int format_version = 2;

// Structured values are msgpack, in the forms of `ROTA_FIELDS`.
constexpr const char* schema = R"(
  CREATE TABLE meta(key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
  -- Options, environments and sweep tables, each stored once.
  CREATE TABLE blobs(id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
  CREATE TABLE submissions(token BLOB PRIMARY KEY, first_job INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE jobs(id INTEGER PRIMARY KEY, name BLOB, command BLOB, options INTEGER,
                    environment INTEGER, items INTEGER, submitted INTEGER, counts BLOB, flags BLOB,
                    unfinished INTEGER);
  CREATE INDEX unfinished_jobs ON jobs(id) WHERE unfinished;
  CREATE TABLE dependencies(prerequisite INTEGER, job INTEGER,
                            PRIMARY KEY(prerequisite, job)) WITHOUT ROWID;
  -- The tasks from position `first` up to `past` ended together. A task in no row is unfinished.
  CREATE TABLE ends(job INTEGER, first INTEGER, past INTEGER, state INTEGER, reason INTEGER,
                    time INTEGER, PRIMARY KEY(job, first)) WITHOUT ROWID;
  CREATE TABLE attempts(job INTEGER, position INTEGER, number INTEGER, succeeded INTEGER,
                        failures INTEGER, losses INTEGER, details BLOB,
                        PRIMARY KEY(job, position, number)) WITHOUT ROWID;
  -- Where each piece of output lies in the pack files.
  CREATE TABLE chunks(attempt INTEGER, serial INTEGER, rank INTEGER, sequence INTEGER,
                      stream INTEGER, pack INTEGER, start INTEGER, length INTEGER,
                      PRIMARY KEY(attempt, serial)) WITHOUT ROWID;
  CREATE TABLE workers(id INTEGER PRIMARY KEY, info BLOB NOT NULL);
)";

/// Each makes the next format, from 2 on.
constexpr std::array<const char*, format_version - 1> migrations{
    // In a child: the news of its portions, until the parent has made it durable.
    "CREATE TABLE outbox(place INTEGER PRIMARY KEY, news BLOB NOT NULL)"};

/// Of the keys in `meta` that hold what a category is known to need.
constexpr std::string_view category_prefix = "category:";

#define JOB_COLUMNS \
  "SELECT id, name, command, options, environment, items, submitted, counts, flags FROM jobs "

}  // namespace

Store::Store(const Path& file) : database_(file) {
  // Exclusive, so that the log needs no shared memory, which network file systems lack.
  database_.execute("PRAGMA locking_mode = EXCLUSIVE");
  int version = 0;
  if (auto rows = database_.query("PRAGMA user_version"); rows.next()) version = rows.get<int>(0);
  if (version > format_version) {
    throw Error(
        fmt::format("the journal {} has format {}, and this Rota reads up to {}: use a newer Rota",
                    file.string(), version, format_version));
  }
  if (version == 0) database_.execute("PRAGMA auto_vacuum = INCREMENTAL");
  database_.execute(
      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; PRAGMA journal_mode = WAL; PRAGMA "
      "synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  if (version == format_version) return;
  database_.begin();  // `recover` commits it.
  if (version <= 0) database_.execute(schema);
  for (version = std::max(version, 1); version < format_version; ++version)
    database_.execute(migrations.at(static_cast<std::size_t>(version) - 1));
  database_.execute(fmt::format("PRAGMA user_version = {}", format_version).c_str());
}

std::optional<std::string> Store::meta_bytes(std::string_view key) {
  auto rows = database_.query("SELECT value FROM meta WHERE key = ?", key);
  return rows.next() ? std::optional{std::string{rows.bytes(0)}} : std::nullopt;
}

template <class T>
T Store::meta(std::string_view key, T otherwise) {
  const auto bytes = meta_bytes(key);
  if (!bytes) return otherwise;
  if (auto value = try_decode<T>(*bytes)) return *value;
  throw Error(damage_text(database_.file(), fmt::format("its {} cannot be read", key)));
}

void Store::set_meta(std::string_view key, const std::string& value) {
  database_.run("INSERT OR REPLACE INTO meta VALUES(?, ?)", key, value);
}

std::int64_t Store::store_blob(const std::string& bytes) {
  const auto hash = Digester::of(bytes);
  if (auto rows = database_.query("SELECT id FROM blobs WHERE hash = ?", hash); rows.next()) {
    return rows.get<std::int64_t>(0);
  }
  database_.run("INSERT INTO blobs(hash, data) VALUES(?, ?)", hash, bytes);
  return database_.last_row_id();
}

template <class T>
Shared<T> Store::try_blob(std::int64_t id) {
  constexpr std::size_t kept_alive = 16;
  if (id == 0) return nullptr;
  if (blobs_.size() > prune_blobs_at_) {
    std::erase_if(blobs_, [](const auto& entry) { return entry.second.second.expired(); });
    prune_blobs_at_ = 2 * blobs_.size() + kept_alive;
  }
  auto& known = blobs_[id];
  if (const auto alive = known.second.lock())
    return *known.first == typeid(T) ? std::static_pointer_cast<const T>(alive) : nullptr;
  auto rows = database_.query("SELECT data, hash FROM blobs WHERE id = ?", id);
  // The hash also finds damage that would still decode, and so would run something else.
  const bool is_whole = rows.next() && Digester::of(rows.bytes(0)) == rows.bytes(1);
  auto decoded = is_whole ? try_decode<T>(rows.bytes(0)) : std::nullopt;
  if (!decoded) return nullptr;
  auto value = share(std::move(*decoded));
  known = {&typeid(T), value};
  recent_blobs_.push_back(value);
  if (recent_blobs_.size() > kept_alive) recent_blobs_.pop_front();
  return value;
}

Shared<Table> Store::table_of(const JobRow& job) {
  const auto table = try_blob<Table>(job.table);
  return table && table->cells.size() == table->width() * job.options->indices.tasks() ? table
                                                                                       : nullptr;
}

void Store::write(const record::Submission& submission) {
  std::map<const void*, std::int64_t> stored{{nullptr, 0}};
  const auto id_of = [&](const auto& shared) {
    const auto [entry, is_new] = stored.try_emplace(shared.get());
    if (is_new) entry->second = store_blob(encode(*shared));
    return entry->second;
  };
  database_.run("INSERT INTO submissions VALUES(?, ?)", submission.token, submission.first);
  auto id = raw(submission.first);
  for (const auto& [name, program] : submission.jobs) {
    const auto& options = *program.options;
    database_.run("INSERT INTO jobs VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, 1)", id, name,
                  program.command, id_of(program.options), id_of(program.environment),
                  id_of(program.table), submission.time, encode(first_counts(options)),
                  encode(first_flags(options)));
    for (const auto& dependency : options.dependencies) {
      database_.run("INSERT OR IGNORE INTO dependencies VALUES(?, ?)", dependency.on.job, id);
    }
    ++id;
  }
  set_meta("next-job", encode(id));
}

void Store::write(const record::JobChanged& change) {
  database_.run("UPDATE jobs SET counts = ?, flags = ?, unfinished = ? WHERE id = ?",
                encode(change.counts), encode(change.flags), change.counts.unfinished() > 0,
                change.job);
}

void Store::write(const record::OptionsChanged& change) {
  database_.run("UPDATE jobs SET options = ? WHERE id = ?", store_blob(encode(*change.options)),
                change.job);
}

void Store::write(const record::AttemptChanged& change) {
  const auto& [task, row, history] = change;
  if (row.result && row.result->outcome == Outcome::unstarted) {
    database_.run("DELETE FROM attempts WHERE job = ? AND position = ? AND number = ?", task.job,
                  task.position, row.number);
    return;
  }
  database_.run("INSERT OR REPLACE INTO attempts VALUES(?, ?, ?, ?, ?, ?, ?)", task.job,
                task.position, row.number, row.result && row.result->succeeded(), history.failures,
                history.losses, encode(row));
}

void Store::write(const record::TasksEnded& ended) {
  database_.run("INSERT OR REPLACE INTO ends VALUES(?, ?, ?, ?, ?, ?)", ended.job,
                ended.tasks.begin, ended.tasks.end, ended.state, ended.reason, ended.time);
}

void Store::write(const record::TasksReopened& reopened) {
  const auto job = reopened.job;
  for (const auto& range : reopened.tasks.ranges()) {
    // A row may reach past either end. What sticks out at the back becomes a row of its own.
    database_.run(
        "INSERT INTO ends SELECT job, ?2, past, state, reason, time FROM "
        "(SELECT * FROM ends WHERE job = ?1 AND first < ?2 ORDER BY first DESC LIMIT 1) WHERE past "
        "> ?2",
        job, range.end);
    database_.run(
        "UPDATE ends SET past = min(past, ?2) WHERE job = ?1 AND "
        "first = (SELECT max(first) FROM ends WHERE job = ?1 AND first < ?2)",
        job, range.begin);
    database_.run("DELETE FROM ends WHERE job = ? AND first >= ? AND first < ?", job, range.begin,
                  range.end);
    database_.run(
        "UPDATE attempts SET failures = 0, losses = 0 WHERE job = ? AND position >= ? AND position "
        "< ?",
        job, range.begin, range.end);
  }
}

void Store::write(const WorkerInfo& worker) {
  database_.run("INSERT OR REPLACE INTO workers VALUES(?, ?)", worker.id, encode(worker));
}

void Store::write(const record::WorkerLeft& left) {
  database_.run("DELETE FROM workers WHERE id = ?", left.worker);
}

void Store::write(const Reshape& shape) { set_meta("shape", encode(std::optional{shape})); }

void Store::write(const record::CategoryChanged& change) {
  const auto key = std::string{category_prefix} + change.name;
  if (change.category) return set_meta(key, encode(*change.category));
  database_.run("DELETE FROM meta WHERE key = ?", key);
}

void Store::write(const PortionNews& news) {
  database_.run("INSERT INTO outbox(news) VALUES(?)", encode(news));
}

void Store::trim_outbox(std::uint64_t collected) {
  database_.run("DELETE FROM outbox WHERE place < min(?, (SELECT max(place) FROM outbox))",
                collected);
}

Collected Store::read_outbox(std::uint64_t after) {
  constexpr std::size_t page_bytes = std::size_t{4} << 20U;
  Collected page{.last = after};
  std::size_t bytes = 0;
  auto rows =
      database_.query("SELECT place, news FROM outbox WHERE place > ? ORDER BY place", after);
  while (rows.next()) {
    page.more = bytes >= page_bytes;
    if (page.more) break;
    auto news = try_decode<PortionNews>(rows.bytes(1));
    if (!news || !is_sound(*news))
      throw Error(damage_text(database_.file(), "its outbox cannot be read"));
    page.news.push_back(std::move(*news));
    page.last = rows.get<std::uint64_t>(0);
    bytes += rows.bytes(1).size();
  }
  return page;
}

void Store::write(const Totals& totals) {
  set_meta("totals", encode(totals.all));
  counts_borrowed_ = counts_borrowed_ || totals.borrowed.total() > 0;
  if (counts_borrowed_) set_meta("borrowed", encode(totals.borrowed));
}

std::optional<Store::JobRow> Store::read_job(Database::Rows& rows) {
  if (!rows.next()) return std::nullopt;
  JobRow job{rows.get<JobId>(0),        std::string{rows.bytes(1)},
             Words{rows.bytes(2)},      try_blob<JobOptions>(rows.get<std::int64_t>(3)),
             rows.get<std::int64_t>(4), rows.get<std::int64_t>(5),
             rows.get<TimePoint>(6)};
  const auto counts = try_decode<JobCounts>(rows.bytes(7));
  const auto flags = try_decode<JobFlags>(rows.bytes(8));
  const bool has_options = job.options && job.options->request.is_sound();
  if (has_options && counts && flags && job.command.ends_with('\0')) {
    job.counts = *counts;
    job.flags = *flags;
    return job;
  }
  job.damaged = true;
  if (!has_options) {
    JobOptions stand_in;
    const auto tasks = counts ? counts->total() : 1;
    if (tasks > 1 && tasks <= std::int64_t{max_tasks_per_job})
      stand_in.indices.append(1, 1, static_cast<std::uint32_t>(tasks));
    job.options = share(std::move(stand_in));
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
  auto rows = database_.query(JOB_COLUMNS "WHERE id = ?", id);
  return read_job(rows);
}

std::optional<Store::JobRow> Store::next_job(JobId from, bool only_unfinished) {
  auto rows = database_.query(
      only_unfinished ? JOB_COLUMNS
          "INDEXED BY unfinished_jobs WHERE unfinished AND id >= ? ORDER BY id LIMIT 1"
                      : JOB_COLUMNS "WHERE id >= ? ORDER BY id LIMIT 1",
      from);
  return read_job(rows);
}

Counts Store::count_tasks(JobId first, JobId last) {
  Counts total;
  auto rows = database_.query("SELECT counts, id FROM jobs WHERE id BETWEEN ? AND ?", first, last);
  while (rows.next()) {
    const auto counts = try_decode<JobCounts>(rows.bytes(0));
    total.add(counts ? *counts : job(rows.get<JobId>(1)).value_or(JobRow{}).counts);
  }
  return total;
}

JobId Store::next_id() { return meta("next-job", JobId{1}); }

std::vector<Store::End> Store::ends(JobId job, TaskSet::Range range) {
  std::vector<End> result;
  auto rows = database_.query(
      "SELECT max(first, ?2), min(past, ?3), state, reason, time FROM ends WHERE job = ?1 AND "
      "first < ?3 AND past > ?2 AND "
      "first >= coalesce((SELECT max(first) FROM ends WHERE job = ?1 AND first <= ?2), 0) ORDER BY "
      "first",
      job, range.begin, range.end);
  while (rows.next()) {
    result.push_back({{rows.get<Position>(0), rows.get<Position>(1)},
                      std::clamp(rows.get<State>(2), State::completed, State::cancelled),
                      rows.get<Reason>(3),
                      rows.get<TimePoint>(4)});
  }
  return result;
}

std::vector<AttemptRow> Store::attempts(const TaskId& task) {
  std::vector<AttemptRow> result;
  auto rows =
      database_.query("SELECT details FROM attempts WHERE job = ? AND position = ? ORDER BY number",
                      task.job, task.position);
  while (rows.next()) {
    if (auto attempt = try_decode<AttemptRow>(rows.bytes(0))) result.push_back(std::move(*attempt));
  }
  return result;
}

StoredJob Store::load(JobRow row) {
  StoredJob job{
      row.id,
      row.submitted,
      {std::move(row.command), row.options, try_blob<Words>(row.environment), table_of(row)},
      std::move(row.flags),
      row.counts};
  job.name = std::move(row.name);
  job.damaged = row.damaged || !job.program.environment || (row.table != 0 && !job.program.table);
  if (row.counts.total() > row.counts.unfinished()) {
    for (const auto& end : ends(row.id, {0, row.options->indices.tasks()})) {
      auto group = std::ranges::find_if(job.ends, [&](const auto& one) {
        return one.state == end.state && one.reason == end.reason;
      });
      if (group == job.ends.end()) group = job.ends.insert(group, {end.state, end.reason, {}});
      group->tasks.insert(end.tasks);
    }
  }
  auto rows = database_.query(
      "SELECT position, failures, losses, details FROM attempts WHERE job = ? AND NOT succeeded "
      "ORDER BY position, number",
      row.id);
  while (rows.next()) {
    const auto position = rows.get<Position>(0);
    auto read = try_decode<AttemptRow>(rows.bytes(3));
    job.damaged =
        job.damaged || !read || (read->parts.empty() && !read->result) || !read->request.is_sound();
    if (job.damaged) break;
    auto& attempt = *read;
    if (attempt.result) {
      job.histories[position] = {attempt.number, rows.get<std::uint32_t>(1),
                                 rows.get<std::uint32_t>(2)};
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
  blobs_.clear();  // Their ids may be given out again.
}

void Store::reclaim() {
  blobs_.clear();
  database_.execute(R"(
    BEGIN;
    DELETE FROM blobs WHERE id NOT IN (SELECT options FROM jobs UNION SELECT environment FROM jobs UNION SELECT items FROM jobs);
    -- A submission's jobs reach up to the next one's first, and its token lasts while any is left.
    DELETE FROM submissions WHERE first_job IN (
      SELECT first_job FROM (SELECT first_job, lead(first_job, 1, 1 << 62) OVER (ORDER BY first_job) AS past
                             FROM (SELECT DISTINCT first_job FROM submissions))
      WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id >= first_job AND id < past));
    DELETE FROM dependencies WHERE job NOT IN (SELECT id FROM jobs);
    COMMIT;
    PRAGMA incremental_vacuum;
    PRAGMA wal_checkpoint(TRUNCATE);
  )");
}

Recovery Store::recover(std::uint64_t reached) {
  Recovery recovery{meta<std::uint64_t>("epoch", 0) + 1,    next_id(), totals(), {}, {},
                    meta("shape", std::optional<Reshape>{})};
  if (recovery.epoch <= reached) {
    throw Error(damage_text(database_.file(),
                            recovery.epoch == 1
                                ? "it is empty or missing"
                                : "it is older than the folder's last start; if it is a copy that "
                                  "you restored, remove the file `instance` beside it"));
  }
  std::map<JobId, StoredJob> jobs;
  for (auto row = next_job(JobId{1}, true); row;
       row = next_job(JobId{raw(jobs.rbegin()->first) + 1}, true)) {
    const auto id = row->id;
    jobs.emplace_hint(jobs.end(), id, load(std::move(*row)));
  }
  add_prerequisites(jobs);
  for (auto& entry : jobs) recovery.jobs.push_back(std::move(entry.second));
  for (auto rows = database_.query("SELECT info FROM workers"); rows.next();) {
    // One that cannot be read is as good as lost, and its tasks run again.
    auto worker = try_decode<WorkerInfo>(rows.bytes(0));
    if (worker && worker->capacity.is_sound()) recovery.workers.push_back(std::move(*worker));
  }
  for (auto rows = database_.query("SELECT key, value FROM meta"); rows.next();) {
    // One that cannot be read is learned again.
    const auto key = rows.bytes(0);
    if (const auto category =
            key.starts_with(category_prefix) ? try_decode<Category>(rows.bytes(1)) : std::nullopt)
      recovery.categories.emplace(key.substr(category_prefix.size()), *category);
  }
  std::ranges::sort(recovery.workers, {}, &WorkerInfo::name);
  database_.begin();
  set_meta("epoch", encode(recovery.epoch));
  database_.commit();
  return recovery;
}

void Store::fill(Lookup& lookup) {
  if (const auto* submit = std::get_if<Submit>(&lookup.request)) {
    auto rows = database_.query("SELECT first_job FROM submissions WHERE token = ?", submit->token);
    if (rows.next()) lookup.first_of_token = rows.get<JobId>(0);
  }
  std::map<JobId, StoredJob> jobs;
  for (auto wanted = lookup.ids; !wanted.empty();) {
    const auto id = wanted.back();
    wanted.pop_back();
    auto row = jobs.contains(id) ? std::nullopt : job(id);
    if (!row) continue;
    jobs.emplace(id, load(std::move(*row)));
    auto rows = database_.query("SELECT job FROM dependencies WHERE prerequisite = ?", id);
    while (lookup.with_dependants && rows.next()) wanted.push_back(rows.get<JobId>(0));
  }
  if (lookup.with_dependants) add_prerequisites(jobs);
  for (auto& entry : jobs) lookup.jobs.push_back(std::move(entry.second));
}

}  // namespace rota
