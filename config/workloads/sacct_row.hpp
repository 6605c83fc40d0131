// Reads the values in a record of Slurm's accounting.
#pragma once

#include <chrono>
#include <cstdint>

#include "config/workloads/sacct_records.hpp"

namespace rota::config {

/// Messages about an export that cannot be used end with this advice.
inline constexpr const char* sacct_advice =
    "export with `sacct --allocations --parsable2 "
    "--format=JobID,Submit,Start,End,Timelimit,NCPUS,NNodes,AllocTRES`";
/// No time or length is larger than this. As Unix seconds, it lies past the year 2200.
inline constexpr std::int64_t largest_sacct_number = 8'000'000'000;

/// Reads a number such as `4`, `2K` or `1.50G`. A suffix is a power of 1024, and `default_power`
/// applies if there is none.
std::optional<std::int64_t> scaled_number(std::string_view text, int default_power);

/// Holds one record at a time, and finds its cells by the names of their columns, in any case.
///
/// `number`, `time` and `length` return nothing if the column is missing or holds one of Slurm's
/// words for no value. For any other bad value they throw an `InputError` that names the line.
class SacctRow {
 public:
  using Names = std::initializer_list<std::string_view>;

  SacctRow(const Source& source, const SacctRecords& records)
      : source_(source), columns_(records.columns()), line_(records.header_line()) {}

  /// Moves on to that record.
  void read(const SacctRecords::Record& record) {
    line_ = record.line;
    cells_ = record.cells;
  }

  [[noreturn]] void fail(std::string_view message) const { source_.fail(line_, message); }
  /// Says whether the export has any of these columns.
  bool has(Names names) const;
  /// Throws unless the export has one of these columns.
  void require(Names names) const;

  /// Returns the trimmed cell, which is empty if there is no such column.
  std::string_view operator[](std::string_view name) const;
  /// `form` describes a good value, for the message about a bad one.
  std::optional<std::int64_t> number(std::string_view name, std::string_view form) const;
  std::optional<std::chrono::seconds> time(std::string_view name) const;
  std::optional<std::chrono::seconds> length(std::string_view name) const;
  /// Returns the first positive amount in those columns, or else the amount of `resource` in the
  /// lists of trackable resources, or else 0.
  std::int64_t amount(Names names, std::string_view resource, int default_power = 0) const;

 private:
  template <class Parser>
  auto get(std::string_view name, Parser parse, std::string_view form) const -> decltype(parse(""));
  /// Returns the column's index, or the number of columns if there is none of that name.
  std::size_t column_of(std::string_view name) const;

  const Source& source_;
  std::vector<std::string> columns_;
  std::size_t line_;
  std::vector<std::string_view> cells_;
};

}  // namespace rota::config
