#include "actors/queue/database.hpp"

#include <sqlite3.h>

#include <cstring>

#include "core/model/errors.hpp"

namespace rota {

std::string damage_text(const Path& file, std::string_view cause) {
  return "the journal " + file.string() + " is damaged (" + std::string{cause} +
         "), and was left as it is: restore it from a copy, or move its folder away to start "
         "afresh";
}

Database::Rows::~Rows() { sqlite3_reset(statement_); }

bool Database::Rows::next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
  return code == SQLITE_ROW;
}

std::int64_t Database::Rows::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const Path& file) : file_(file), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(file.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
}

void Database::check(int code) {
  if (code == SQLITE_OK) return;
  const auto subject = "the journal " + file_.string();
  const std::string cause = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) throw Error(damage_text(file_, cause));
  if (code == SQLITE_FULL)
    throw Error(subject + " cannot be written: the disk is full (no space left)");
  const int system_error =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  throw Error(subject + " failed: " + (system_error != 0 ? std::strerror(system_error) : cause));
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

void Database::bind_integer(sqlite3_stmt* statement, int place, std::int64_t value) {
  check(sqlite3_bind_int64(statement, place, value));
}

void Database::bind_bytes(sqlite3_stmt* statement, int place, std::string_view value) {
  check(sqlite3_bind_blob64(statement, place, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_STATIC));
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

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

}  // namespace rota
