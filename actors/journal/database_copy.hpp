#pragma once

#include "actors/journal/database.hpp"

struct sqlite3_backup;

namespace rota::actors {

/// Copies a database that is in use, a few pages at a time. What the source commits meanwhile
/// reaches the copy too, so the copy is the source as it is at the last step. A failure of the copy
/// never fails the source.
class DatabaseCopy {
 public:
  /// `source` must outlive this object. The file is not synced.
  DatabaseCopy(Database& source, const Path& file);

  /// Copies the next pages, and returns true once the copy is whole. Call it between the source's
  /// transactions.
  bool step();

 private:
  Database copy_;
  std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup_;
};

}  // namespace rota::actors
