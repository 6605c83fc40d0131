#include "actors/journal/database_copy.hpp"

#include <sqlite3.h>

#include "core/model/assert.hpp"

namespace rota::actors {

DatabaseCopy::DatabaseCopy(Database& source, const Path& file)
    : copy_(file), backup_(nullptr, sqlite3_backup_finish) {
  // A copy that is cut short is thrown away, so it needs no way to roll back.
  copy_.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  backup_.reset(
      sqlite3_backup_init(copy_.connection_.get(), "main", source.connection_.get(), "main"));
  if (!backup_) copy_.check(sqlite3_errcode(copy_.connection_.get()));
}

bool DatabaseCopy::step() {
  constexpr int pages_in_a_step = 128;
  ROTA_ASSERT(backup_ != nullptr);
  const int code = sqlite3_backup_step(backup_.get(), pages_in_a_step);
  if (code == SQLITE_OK) return false;
  // Finishing gives the copy's connection the error, which `check` describes.
  backup_.reset();
  if (code != SQLITE_DONE) copy_.check(code);
  return true;
}

}  // namespace rota::actors
