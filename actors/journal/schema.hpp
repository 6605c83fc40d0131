// This file defines the journal's tables, and the migrations between their formats.
//
// Each row carries a checksum of its columns, which `is_intact` tests when the row is read. A blob
// has its hash instead. The checksum is null only in a row that format 2 wrote, until
// `add_missing_checksums` has run.
#pragma once

#include "actors/journal/database.hpp"

// These name the columns that each checksum covers. They are macros because a statement must be a
// literal.
#define META_COLUMNS "key, value"
#define SUBMISSION_COLUMNS "token, first_job, time"
#define JOB_PROGRAM_COLUMNS "id, name, command, options, environment, items, submitted"
#define JOB_STATE_COLUMNS "id, counts, flags, unfinished"
#define DEPENDENCY_COLUMNS "prerequisite, job"
#define END_COLUMNS "job, first, past, state, reason, time"
#define ATTEMPT_COLUMNS "job, position, number, succeeded, failures, losses, details"
#define CHUNK_COLUMNS "attempt, serial, rank, sequence, stream, pack, start, length, bytes_checksum"
#define WORKER_COLUMNS "id, info"
#define OUTBOX_COLUMNS "place, news"
// SQLite uses an index on these expressions only for a statement that spells them the same way.
#define ENDED_BADLY "state > 3"
#define DAY_OF_END "time / 86400000000"

/// In a `SELECT`, this gives the columns, and then whether they still match the row's checksum.
#define CHECKED(columns) columns ", is_intact(checksum, " columns ") "
/// In an `UPDATE`, this sets the checksum of the new values. A damaged row keeps its wrong
/// checksum.
#define UPDATED_CHECKSUM(columns, values) \
  "checksum = iif(is_intact(checksum, " columns "), checksum_of(" values "), checksum) "

namespace rota::actors {

/// Makes the tables of a new file, or migrates those of an older format, in a transaction that it
/// leaves open. For a format that it cannot read, it throws `Error` and changes nothing.
void prepare_tables(Database& database);
/// Prepares a database that is only read. One of an older format is migrated in memory.
void prepare_for_reading(Database& database);
/// Gives the rows that format 2 wrote their checksums. If the disk has no room for that, the next
/// call tries again. Call it between transactions.
void add_missing_checksums(Database& database);
/// Makes the indexes that only speed up listings, unless they are there. If the disk has no room
/// for them, the next call tries again. Call it between transactions.
void add_listing_indexes(Database& database);
/// Says whether the journal is so small that checking all of it holds up no commit for long.
bool is_quick_to_check(const Database& database);
/// Reads every page, and throws `Damage` if the file's structure is broken.
void check_pages(Database& database);
/// Does the same, and also compares each index with its table, and each row with its checksum.
void check_pages_and_rows(Database& database);

}  // namespace rota::actors
