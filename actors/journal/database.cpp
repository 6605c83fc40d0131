#include "actors/journal/database.hpp"

#include <endian.h>
#include <sqlite3.h>

#include <cerrno>
#include <cstring>

#include "actors/journal/checksum.hpp"
#include "core/model/text.hpp"

namespace rota::actors {
namespace {

/// Hashes each value together with its type and length, so that a byte which has passed from one
/// column to the next changes the checksum.
std::int32_t checksum_of_values(int count, sqlite3_value** values) {
  thread_local std::string buffer;
  buffer.clear();
  const auto add_number = [](char kind, std::int64_t number) {
    const auto little_endian = htole64(static_cast<std::uint64_t>(number));
    buffer += kind;
    buffer.append(reinterpret_cast<const char*>(&little_endian), sizeof little_endian);
  };
  for (int nth = 0; nth < count; ++nth) {
    const int type = sqlite3_value_type(values[nth]);
    if (type == SQLITE_INTEGER) {
      add_number(SQLITE_INTEGER, sqlite3_value_int64(values[nth]));
      continue;
    }
    const auto* data = static_cast<const char*>(sqlite3_value_blob(values[nth]));
    const int length = sqlite3_value_bytes(values[nth]);
    add_number(static_cast<char>(type), length);
    if (length > 0) buffer.append(data, static_cast<std::size_t>(length));
  }
  return checksum_of(buffer);
}

void sql_checksum_of(sqlite3_context* context, int count, sqlite3_value** values) {
  sqlite3_result_int(context, checksum_of_values(count, values));
}

void sql_is_intact(sqlite3_context* context, int count, sqlite3_value** values) {
  const bool is_intact =
      sqlite3_value_type(values[0]) == SQLITE_NULL ||
      sqlite3_value_int64(values[0]) == checksum_of_values(count - 1, values + 1);
  sqlite3_result_int(context, is_intact ? 1 : 0);
}

}  // namespace

Database::Rows::~Rows() { sqlite3_reset(statement_); }

bool Database::Rows::next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
  return code == SQLITE_ROW;
}

std::int64_t Database::Rows::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

bool Database::Rows::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::string_view Database::Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const Path& file, Use use) : file_(file), connection_(nullptr, sqlite3_close) {
  // Without its statistics, SQLite takes no lock for each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  if (use == Use::writing) {
    open(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    return;
  }
  std::string uri = "file:";
  for (const char letter : file.native()) uri += "%" + hex_text({&letter, 1});
  // A crash leaves the last commits in SQLite's log. If there is no log, only a file that is said
  // to be immutable does not get an empty one.
  uri += exists(Path{file} += "-wal") ? "?vfs=unix-none" : "?immutable=1";
  open(uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
  leave_untouched();
}

void Database::move_into_memory() {
  statements_.clear();
  const auto original = std::exchange(connection_, {nullptr, sqlite3_close});
  open(":memory:", SQLITE_OPEN_READWRITE);
  auto* copy = sqlite3_backup_init(connection_.get(), "main", original.get(), "main");
  if (copy == nullptr) check(sqlite3_errcode(connection_.get()));
  sqlite3_backup_step(copy, -1);
  check(sqlite3_backup_finish(copy));
}

void Database::open(const std::string& name, int flags) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  for (const auto& [name, function] :
       {std::pair{"checksum_of", &sql_checksum_of}, std::pair{"is_intact", &sql_is_intact}}) {
    check(sqlite3_create_function(connection, name, -1, SQLITE_UTF8, nullptr, function, nullptr,
                                  nullptr));
  }
}

void Database::fail(std::string_view cause) const {
  throw Damage("the journal " + file_.string() + " is damaged (" + printable(cause) +
               "): `rota salvage NEW-DIR` copies what can be read into a new folder");
}

void Database::leave_untouched() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::check(int code) {
  if (code == SQLITE_OK) return;
  // SQLite does not record the system's error for a commit that fails.
  const int last_error = errno;
  const auto subject = "the journal " + file_.string();
  const std::string cause = sqlite3_errmsg(connection_.get());
  // Rota's statements are fixed, so a plain error means that a table is not as it was made.
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) fail(cause);
  if (code == SQLITE_FULL)
    throw Error(subject + " cannot be written: the disk is full (no space left)");
  if (code != SQLITE_IOERR && code != SQLITE_CANTOPEN) throw Error(subject + " failed: " + cause);
  const int system_error = last_error == EDQUOT ? EDQUOT : sqlite3_system_errno(connection_.get());
  if (system_error == EDQUOT)
    throw Error(subject + " cannot be written: the disk quota is reached (no space left)");
  throw Error(subject + " failed: " + (system_error != 0 ? std::strerror(system_error) : cause));
}

std::optional<std::string> Database::first_value(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner{statement, sqlite3_finalize};
  Rows rows{*this, statement};
  return rows.next() ? std::optional{std::string{rows.bytes(0)}} : std::nullopt;
}

void Database::execute(const char* sql) {
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::prepare(const char* sql) {
  if (const auto known = statements_.find(sql); known != statements_.end())
    return known->second.get();
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           nullptr));
  statements_.try_emplace(sql, statement, sqlite3_finalize);
  return statement;
}

void Database::bind_integer(sqlite3_stmt* statement, int parameter, std::int64_t value) {
  check(sqlite3_bind_int64(statement, parameter, value));
}

void Database::bind_bytes(sqlite3_stmt* statement, int parameter, std::string_view value) {
  check(sqlite3_bind_blob64(statement, parameter, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_STATIC));
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

std::int64_t Database::changed_rows() const { return sqlite3_changes(connection_.get()); }

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

void Database::begin() {
  if (!in_transaction()) run("BEGIN");
}

void Database::roll_back() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::commit() {
  if (in_transaction()) run("COMMIT");
}

}  // namespace rota::actors
