#include "actors/journal/schema.hpp"

#include <fmt/core.h>

#include <array>

#include "core/model/attempt.hpp"

namespace rota::actors {
namespace {

/// This is the format of the first release. No release wrote an older one.
constexpr int oldest_format = 2;
constexpr int current_format = 3;

/// A new journal gets these tables of the oldest format, and then goes through every migration. So
/// each table has its root on the same page in every journal, which `rota salvage` relies on.
/// Structured values are stored as msgpack, in the forms that `ROTA_FIELDS` gives.
constexpr const char* oldest_schema = R"(
  CREATE TABLE meta(key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
  -- Each set of options, environment and sweep table is stored here once.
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
  -- Each row says where one chunk of output lies in the packs.
  CREATE TABLE chunks(attempt INTEGER, serial INTEGER, rank INTEGER, sequence INTEGER,
                      stream INTEGER, pack INTEGER, start INTEGER, length INTEGER,
                      PRIMARY KEY(attempt, serial)) WITHOUT ROWID;
  CREATE TABLE workers(id INTEGER PRIMARY KEY, info BLOB NOT NULL);
  -- A child keeps the news of its portions here, until its parent has made that news durable.
  CREATE TABLE outbox(place INTEGER PRIMARY KEY, news BLOB NOT NULL);
)";

/// The first of these turns the oldest format into the next one, and so on. One that adds a table
/// must first drop the indexes of `add_listing_indexes`, or the table's root would depend on them.
constexpr std::array<const char*, current_format - oldest_format> migrations{R"(
  ALTER TABLE meta ADD checksum INTEGER;
  ALTER TABLE submissions ADD time INTEGER;
  ALTER TABLE submissions ADD checksum INTEGER;
  ALTER TABLE jobs ADD checksum INTEGER;
  ALTER TABLE jobs ADD state_checksum INTEGER;
  ALTER TABLE dependencies ADD checksum INTEGER;
  ALTER TABLE ends ADD checksum INTEGER;
  ALTER TABLE attempts ADD checksum INTEGER;
  ALTER TABLE chunks ADD bytes_checksum INTEGER;
  ALTER TABLE chunks ADD checksum INTEGER;
  ALTER TABLE workers ADD checksum INTEGER;
  ALTER TABLE outbox ADD checksum INTEGER;
  -- A job that has ended badly stays here until a client has told the user.
  CREATE TABLE unreported(job INTEGER PRIMARY KEY, checksum INTEGER);
)"};

struct ChecksumColumn {
  const char* table = nullptr;
  const char* covers = nullptr;
  const char* name = "checksum";
};

constexpr std::array checksum_columns{ChecksumColumn{"meta", META_COLUMNS},
                                      ChecksumColumn{"submissions", SUBMISSION_COLUMNS},
                                      ChecksumColumn{"jobs", JOB_PROGRAM_COLUMNS},
                                      ChecksumColumn{"jobs", JOB_STATE_COLUMNS, "state_checksum"},
                                      ChecksumColumn{"dependencies", DEPENDENCY_COLUMNS},
                                      ChecksumColumn{"ends", END_COLUMNS},
                                      ChecksumColumn{"attempts", ATTEMPT_COLUMNS},
                                      ChecksumColumn{"chunks", CHUNK_COLUMNS},
                                      ChecksumColumn{"workers", WORKER_COLUMNS},
                                      ChecksumColumn{"outbox", OUTBOX_COLUMNS},
                                      ChecksumColumn{"unreported", "job"}};

/// This key is in the table `meta` for as long as some rows have no checksum.
#define LACKS_CHECKSUMS "CAST('lacks-checksums' AS BLOB)"

/// Runs one of SQLite's own checks, whose only row is `ok` or else describes the first fault.
void run_check(Database& database, const char* pragma) {
  const auto verdict = database.first_value(pragma).value_or("");
  if (verdict != "ok") database.fail(verdict.substr(verdict.rfind('\n') + 1));
}

/// Returns the journal's format, or 0 for a new file. Throws if this Rota cannot read that format.
int readable_format_of(Database& database) {
  // Reading the format creates an empty log, so this must look for the log first.
  const bool has_log = exists(Path{database.file()} += "-wal");
  int format = 0;
  if (auto rows = database.query("PRAGMA user_version"); rows.next()) format = rows.get<int>(0);
  if (format <= 0) return 0;
  if (format >= oldest_format && format <= current_format) return format;

  if (has_log) database.leave_untouched();
  const auto fact = fmt::format("the journal {} has format {}", database.file().string(), format);
  if (format > current_format) {
    throw Error(
        fmt::format("{}, and this Rota reads up to {}: use a newer Rota", fact, current_format));
  }
  throw Error(fact + ", which is older than Rota's first release: give --dir a new folder");
}

/// Brings the tables to the current format, and leaves that transaction open.
void migrate(Database& database, int format) {
  const bool is_new = format == 0;
  database.begin();
  if (is_new) database.execute(oldest_schema);
  for (int from = is_new ? oldest_format : format; from < current_format; ++from)
    database.execute(migrations.at(static_cast<std::size_t>(from - oldest_format)));
  if (format == 2) database.execute("INSERT INTO meta VALUES(" LACKS_CHECKSUMS ", x'', NULL)");
  database.execute(fmt::format("PRAGMA user_version = {}", current_format).c_str());
}

}  // namespace

void prepare_tables(Database& database) {
  // With an exclusive lock, SQLite's log needs no shared memory, which network file systems lack.
  database.execute("PRAGMA locking_mode = EXCLUSIVE");
  const int format = readable_format_of(database);
  if (format == 0) database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  database.execute(
      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; PRAGMA journal_mode = WAL; "
      "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -6144");
  if (format != current_format) migrate(database, format);
}

void prepare_for_reading(Database& database) {
  database.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
  const int format = readable_format_of(database);
  if (format == current_format) return;
  database.move_into_memory();
  migrate(database, format);
}

void add_missing_checksums(Database& database) {
  if (!database.first_value("SELECT 1 FROM meta WHERE key = " LACKS_CHECKSUMS)) return;
  try {
    database.begin();
    for (const auto& [table, covers, name] : checksum_columns) {
      database.execute(fmt::format("UPDATE {0} SET {1} = checksum_of({2}) WHERE {1} IS NULL", table,
                                   name, covers)
                           .c_str());
    }
    database.execute("DELETE FROM meta WHERE key = " LACKS_CHECKSUMS);
    database.commit();
  } catch (const Error&) {
    database.roll_back();  // The instance must still start, so that `rota purge` can make room.
  }
}

void add_listing_indexes(Database& database) {
  static_assert(raw(State::completed) == 3);
  try {
    database.execute(
        "CREATE INDEX IF NOT EXISTS bad_ends ON ends(state, job, first) WHERE " ENDED_BADLY
        ";"
        "CREATE INDEX IF NOT EXISTS ends_by_day ON ends(" DAY_OF_END
        ", job);"
        "CREATE INDEX IF NOT EXISTS jobs_by_name ON jobs(name)");
  } catch (const Error&) {
    database.roll_back();  // The instance must still start, so that `rota purge` can make room.
  }
}

bool is_quick_to_check(const Database& database) {
  constexpr std::uintmax_t most_bytes = std::uintmax_t{16} << 20U;
  std::error_code missing;
  return file_size(database.file(), missing) <= most_bytes;
}

void check_pages(Database& database) { run_check(database, "PRAGMA quick_check(1)"); }

void check_pages_and_rows(Database& database) {
  run_check(database, "PRAGMA integrity_check(1)");
  for (const auto& [table, covers, name] : checksum_columns) {
    if (database.first_value(
            fmt::format("SELECT 1 FROM {} WHERE NOT is_intact({}, {})", table, name, covers)))
      database.fail(fmt::format("a record in its table of {} has changed", table));
  }
}

}  // namespace rota::actors
