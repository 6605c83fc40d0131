#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "core/model/errors.hpp"
#include "core/model/time.hpp"
#include "os/fd.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace rota::actors {

/// Stored data is not what was written. Unlike a lack of room, this does not pass.
class Damage : public Error {
 public:
  using Error::Error;
};

/// A thin layer over SQLite. Every failure is an `Error` that names the file.
///
/// Statements may call `checksum_of(VALUE...)`, and `is_intact(CHECKSUM, VALUE...)`, which is also
/// true for a null checksum.
class Database {
 public:
  /// The rows of one statement. A statement can have only one of these at a time.
  class Rows {
   public:
    Rows(Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement) {}
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;
    ~Rows();

    bool next();
    /// An integer, an enum or a time.
    template <class T>
    T get(int column) const {
      if constexpr (std::is_same_v<T, TimePoint>) {
        return TimePoint{Duration{integer(column)}};
      } else {
        return static_cast<T>(integer(column));
      }
    }
    bool is_null(int column) const;
    /// Valid until the next row.
    std::string_view bytes(int column) const;

   private:
    std::int64_t integer(int column) const;

    Database& database_;
    sqlite3_stmt* statement_;
  };

  explicit Database(const Path& file);

  /// Several statements, not kept for reuse.
  void execute(const char* sql);
  /// `sql` must be a literal: its address keys the prepared statement. Strings are not copied.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    auto* statement = prepare(sql);
    [[maybe_unused]] int place = 0;
    (bind(statement, ++place, values), ...);
    return {*this, statement};
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  /// The first column of the first row, as text. The statement is not kept for reuse.
  std::optional<std::string> first_value(const std::string& sql);
  std::int64_t last_row_id() const;
  const Path& file() const { return file_; }
  /// Throws the `Damage` that has that cause.
  [[noreturn]] void fail(std::string_view cause) const;
  /// Closing will not merge the log into the main file, so that both stay as they were found.
  void leave_untouched();

  /// Opens a transaction, unless one is open.
  void begin();
  void commit();
  /// Never throws: the failure that calls for it may already have ended the transaction.
  void roll_back();
  bool in_transaction() const;

 private:
  sqlite3_stmt* prepare(const char* sql);
  void bind_integer(sqlite3_stmt* statement, int place, std::int64_t value);
  void bind_bytes(sqlite3_stmt* statement, int place, std::string_view value);
  template <class T>
  void bind(sqlite3_stmt* statement, int place, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      bind_bytes(statement, place, value);
    } else if constexpr (std::is_same_v<T, TimePoint>) {
      bind_integer(statement, place, value.time_since_epoch().count());
    } else {
      bind_integer(statement, place, static_cast<std::int64_t>(value));
    }
  }
  void check(int code);

  Path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>>
      statements_;
};

}  // namespace rota::actors
