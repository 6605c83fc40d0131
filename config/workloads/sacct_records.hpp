// Cuts the text that `sacct` prints into records and cells.
//
// Slurm escapes nothing, so a column of free text, such as a job's name, may hold `|` and line
// breaks. A record is therefore read in every way that gives each other column a value of its form.
// The record counts only if all those ways agree on the columns that a replay uses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/source.hpp"

namespace rota::config {

class SacctRecords {
 public:
  struct Record {
    std::size_t line = 0;  ///< The record begins on this line.
    std::string_view text;
    /// There is one cell for each column, or none if the record cannot be read in exactly one way.
    std::vector<std::string_view> cells;
  };

  /// The text must begin with the header, which has names between `|` or above a line of dashes.
  explicit SacctRecords(const Source& source);

  /// Returns the names of the columns, in lower case.
  const std::vector<std::string>& columns() const { return names_; }
  std::size_t header_line() const { return header_.number; }
  /// Returns the next record, if any. Throws `InputError` for a line with a wrong number of cells
  /// that no free text can explain.
  std::optional<Record> next();
  /// Says whether a column of fixed width has cut a list of resources short. Such a list is left
  /// out.
  bool has_cut_resources() const { return has_cut_resources_; }

  /// Says whether the line is the row of dashes that `sacct` puts below a header of fixed widths.
  static bool is_rule(std::string_view line);

 private:
  /// Says what the cells of a column look like. A `free` cell may hold anything, and `none`
  /// nothing.
  enum class Form : std::uint8_t { id, time, length, amount, resources, state, word, none, free };
  struct Column {
    Form form = Form::free;
    bool is_used = false;  ///< A replay reads this column.
  };
  struct Line {
    std::size_t number = 0;
    std::string_view text;  ///< The text is not trimmed.
  };
  struct Reading {
    bool is_ambiguous = false;
    std::vector<std::string_view> cells;
  };

  static Column column_named(std::string_view name);
  static bool has_form(std::string_view cell, Form form);
  /// Reads the text as one record. Returns nothing if there is no way to do so.
  std::optional<Reading> read(std::string_view text) const;
  bool begins_a_record(std::string_view line) const;
  std::string_view text_of_lines(std::size_t first, std::size_t last) const;
  Record next_separated();
  Record cut_by_width(const Line& line);

  const Source& source_;
  Line header_;
  std::vector<Line> lines_;  ///< These are the lines below the header that are not blank.
  std::size_t next_ = 0;
  std::vector<std::string> names_;
  std::vector<Column> columns_;
  bool has_free_text_ = false;
  std::vector<std::size_t> widths_;  ///< This is empty if `|` separates the columns.
  bool has_cut_resources_ = false;
};

}  // namespace rota::config
