#pragma once

#include <string>
#include <vector>

#include "config/source.hpp"

namespace rota::config {

/// Reads records as RFC 4180 describes them, with any line ending. Cells that are not in quotes are
/// trimmed.
class CsvReader {
 public:
  CsvReader(const Source& source, char separator)
      : source_(source),
        rest_(source.bytes()),
        separator_(separator),
        ends_{separator, '\r', '\n'} {}

  /// The next record that is not blank; empty at the end.
  std::vector<std::string> next();
  /// Where that record began.
  std::size_t line() const { return record_line_; }

 private:
  bool take(char letter);
  std::string_view take_plain();
  std::string take_cell();

  const Source& source_;
  std::string_view rest_;
  char separator_;
  std::string ends_;
  std::size_t line_ = 1;
  std::size_t record_line_ = 1;
};

/// The candidate that stands equally often, outside quotes, in the most of the text's first lines;
/// then the more frequent, and then the earlier one.
char find_separator(std::string_view text, std::string_view candidates);

}  // namespace rota::config
