#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>

#include "core/model/errors.hpp"
#include "core/model/time.hpp"
#include "os/fd.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace rota::actors {

/// Means that stored data is not what was written. Unlike a lack of room, waiting does not cure it.
class Damage : public Error {
 public:
  using Error::Error;
};

/// A thin layer over one SQLite connection. Every failure is an `Error` that names the file.
///
/// Statements may call `checksum_of(VALUE...)` and `is_intact(CHECKSUM, VALUE...)`. The latter is
/// also true for a null checksum.
class Database {
 public:
  /// Steps through the rows of one statement. A statement can have only one of these at a time.
  class Rows {
   public:
    Rows(Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement) {}
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;
    ~Rows();

    /// Moves to the next row, and returns false if there is none.
    bool next();
    /// Reads a column as an integer, an enum or a time.
    template <class T>
    T get(int column) const {
      if constexpr (std::is_same_v<T, WallTime>) {
        return WallTime{Duration{integer(column)}};
      } else {
        return static_cast<T>(integer(column));
      }
    }
    bool is_null(int column) const;
    /// The result is valid until the next row.
    std::string_view bytes(int column) const;

   private:
    std::int64_t integer(int column) const;

    Database& database_;
    sqlite3_stmt* statement_;
  };

  enum class Use : bool {
    /// The connection takes no lock and changes no file, so nobody may write the file meanwhile.
    only_reading,
    writing,
  };

  explicit Database(const Path& file, Use use = Use::writing);

  /// Goes on with a copy in memory, which can be changed.
  void move_into_memory();

  /// Runs one or more statements, and does not keep them for reuse.
  void execute(const char* sql);
  /// Starts a statement. `sql` must be static, because its address is the key of the prepared
  /// statement. Strings are not copied, so they must outlive the result.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    auto* statement = prepare(sql);
    [[maybe_unused]] int parameter = 0;
    (bind(statement, ++parameter, values), ...);
    return {*this, statement};
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  /// Runs a statement whose parameters are the values of several rows. `values_of` returns those of
  /// one row as a tuple.
  template <class Range, class ValuesOf>
  void run_on_rows(const char* sql, const Range& rows, ValuesOf values_of) {
    auto* statement = prepare(sql);
    int parameter = 0;
    for (const auto& row : rows) {
      std::apply([&](const auto&... values) { (bind(statement, ++parameter, values), ...); },
                 values_of(row));
    }
    Rows{*this, statement}.next();
  }
  /// Returns the first column of the first row as text. It does not keep the statement for reuse.
  std::optional<std::string> first_value(const std::string& sql);
  std::int64_t last_row_id() const;
  /// Returns how many rows the last statement has inserted, updated or deleted.
  std::int64_t changed_rows() const;
  const Path& file() const { return file_; }
  /// Throws a `Damage` that names this cause.
  [[noreturn]] void fail(std::string_view cause) const;
  /// After this, closing does not merge SQLite's log into the main file, so both stay as they are.
  void leave_untouched();

  /// Opens a transaction, unless one is open.
  void begin();
  void commit();
  /// This never throws, because the failure that calls for it may have ended the transaction
  /// already.
  void roll_back();
  bool in_transaction() const;

 private:
  friend class DatabaseCopy;

  void open(const std::string& name, int flags);
  sqlite3_stmt* prepare(const char* sql);
  void bind_integer(sqlite3_stmt* statement, int parameter, std::int64_t value);
  void bind_bytes(sqlite3_stmt* statement, int parameter, std::string_view value);
  template <class T>
  void bind(sqlite3_stmt* statement, int parameter, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      bind_bytes(statement, parameter, value);
    } else if constexpr (std::is_same_v<T, WallTime>) {
      bind_integer(statement, parameter, value.time_since_epoch().count());
    } else {
      bind_integer(statement, parameter, static_cast<std::int64_t>(value));
    }
  }
  void check(int code);

  Path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>>
      statements_;
};

}  // namespace rota::actors
