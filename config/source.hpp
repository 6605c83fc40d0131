#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rota::config {

/// A user's file, read whole. Every failure is an `InputError`.
class Source {
 public:
  static constexpr std::size_t max_bytes = std::size_t{512} << 20U;

  /// `-` is the standard input.
  static Source read(const std::string& path);
  Source(std::string name, std::string bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {}

  /// Takes the bytes as text: drops a byte order mark, turns UTF-16 into UTF-8, and refuses NULs.
  Source& as_text(std::string_view advice_on_nul = "is it a text file?");

  const std::string& name() const { return name_; }
  std::string_view bytes() const { return bytes_; }
  [[noreturn]] void fail(std::size_t line, std::string_view message) const;

 private:
  std::string name_;
  std::string bytes_;
};

/// A text's lines that are not blank, trimmed. They may end in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(const Source& source);

  std::optional<std::string_view> next();
  /// Blames the last line that was read.
  [[noreturn]] void fail(std::string_view message) const { source_.fail(number_, message); }

 private:
  const Source& source_;
  std::string_view rest_;
  char ending_;
  std::size_t number_ = 0;
};

}  // namespace rota::config
