#include "actors/queue/database.hpp"

#include <sqlite3.h>

#include "core/model/errors.hpp"

namespace rota {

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
  if (code != SQLITE_OK) {
    throw Error("the journal " + file_.string() + " failed: " + sqlite3_errmsg(connection_.get()));
  }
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

void Database::commit() {
  if (in_transaction()) run("COMMIT");
}

}  // namespace rota
