#pragma once

#include <string>
#include <vector>

#include "config/source.hpp"

namespace rota::config {

/// Reads CSV records as RFC 4180 describes them, with any line ending. Cells that are not in quotes
/// are trimmed.
class CsvReader {
 public:
  CsvReader(const Source& source, char separator)
      : source_(source),
        rest_(source.bytes()),
        separator_(separator),
        ends_{separator, '\r', '\n'} {}

  /// Returns the cells of the next record that is not blank, and no cells at the end of the text.
  std::vector<std::string> next();
  /// Returns the line on which that record began.
  std::size_t line() const { return record_line_; }

 private:
  // Each of these takes something off the front of the unread text.
  bool take(char letter);
  std::string_view take_plain();
  std::string take_cell();

  const Source& source_;
  std::string_view rest_;
  char separator_;
  std::string ends_;  ///< An unquoted cell ends at any of these characters.
  std::size_t line_ = 1;
  std::size_t record_line_ = 1;
};

/// Guesses which of the candidates separates the cells. It picks the one that occurs equally often,
/// outside quotes, in the largest number of the text's first lines. A tie goes to the more frequent
/// candidate, and then to the earlier one.
char find_separator(std::string_view text, std::string_view candidates);

/// Returns the text in double quotes, as a cell of CSV.
std::string quoted_cell(std::string_view text);

/// Returns the text as a cell of a CSV file that Rota writes. Text that a spreadsheet would take
/// for a formula gets an apostrophe before it, but a number stays as it is.
std::string spreadsheet_cell(std::string_view text);

}  // namespace rota::config
