#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rota::config {

/// Holds the whole content of a user's file, and its name for messages. Every failure is an
/// `InputError`.
class Source {
 public:
  static constexpr std::size_t max_bytes = std::size_t{512} << 20U;

  /// Reads the file. The path `-` means the standard input.
  static Source read(const std::string& path);
  Source(std::string name, std::string bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {}

  /// Prepares the bytes to be read as text: drops a byte order mark, turns UTF-16 into UTF-8, and
  /// refuses NULs.
  Source& as_text(std::string_view advice_on_nul = "is it a text file?");

  const std::string& name() const { return name_; }
  std::string_view bytes() const { return bytes_; }
  /// Returns the character at which lines end. That is LF, unless the text has none, and then CR.
  char line_ending() const;
  /// Returns `FILE:LINE`.
  std::string place(std::size_t line) const;
  /// Throws an `InputError` that begins with the line's place.
  [[noreturn]] void fail(std::size_t line, std::string_view message) const;

 private:
  std::string name_;
  std::string bytes_;
};

/// Steps through the lines of a text that are not blank, and trims them. Lines may end in LF, CRLF
/// or CR.
class Lines {
 public:
  explicit Lines(const Source& source);

  std::optional<std::string_view> next();
  /// Throws an `InputError` that names the last line that was read.
  [[noreturn]] void fail(std::string_view message) const { source_.fail(number_, message); }

 private:
  const Source& source_;
  std::string_view rest_;
  char ending_;
  std::size_t number_ = 0;
};

}  // namespace rota::config
