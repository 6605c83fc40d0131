// Writes to the terminal. Data goes to stdout, and warnings, errors and progress go to stderr.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/attempt.hpp"

namespace rota::cli {

inline constexpr int bad_input_status = 2;

/// While this object lives, what its thread prints and complains of goes into it. Python runs
/// commands that way.
class CapturedOutput {
 public:
  CapturedOutput();
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;
  ~CapturedOutput();

  std::string printed;
  std::vector<std::string> complaints;
};

void print(std::string_view text);
/// Throws if stdout could not take all that was printed.
void flush_output();
/// Writes `rota: text` to stderr.
void complain(std::string_view text);
void warn(std::string_view text);

/// Writes the time in the local time zone, by a format of `strftime`.
std::string local_time(WallTime time, const char* format);
/// Returns a text such as `14:03:59`, with the date if that is not today's.
std::string time_text(WallTime time);
/// Rounds a measured length to what is worth reading.
std::string elapsed_text(Duration length);
std::string elapsed_text_of_seconds(double seconds);
/// Returns a text such as `2 running, 90 pending`.
std::string counts_text(const Counts& counts);
std::string counts_text(const JobCounts& counts);

/// Prints users' text in aligned columns, with its control characters spelled out. It uses colour
/// only on a terminal.
class TextTable {
 public:
  struct Cell {
    Cell(std::string_view text, const char* colour = nullptr);       // NOLINT(*-explicit-*)
    Cell(const std::string& text) : Cell(std::string_view{text}) {}  // NOLINT(*-explicit-*)
    Cell(const char* text) : Cell(std::string_view{text}) {}         // NOLINT(*-explicit-*)
    Cell(State state);                                               // NOLINT(*-explicit-*)

    std::string text;
    const char* colour;  ///< The parameter of an ANSI escape sequence, or null.
  };

  /// A table without a header is a list of labels and values.
  explicit TextTable(const std::vector<std::string>& header = {});
  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  /// Adds a label and its value, unless the value is empty.
  void add_field(std::string_view label, std::string_view value) {
    if (!value.empty()) add({label, value});
  }
  /// Removes each column of those titles that has only `-` below its title.
  void drop_blank_columns(std::initializer_list<std::string_view> titles);
  void print() const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

/// Shows how far some tasks are, in one line on stderr. It shows nothing unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  bool is_visible() const { return visible_; }
  /// Without an `expected_end`, the time that is left follows from the pace so far.
  void show(const Counts& tasks, std::optional<WallTime> expected_end = {});
  /// Erases the line. Call it before anything else is written to the terminal.
  void clear();

 private:
  bool visible_;
  bool drawn_ = false;
  TimePoint started_;
  std::optional<std::int64_t> ended_at_start_;
};

}  // namespace rota::cli
