#include "config/source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/encoding.hpp"
#include "os/fd.hpp"

namespace rota::config {

Source Source::read(const std::string& path) {
  const bool is_stdin = path == "-";
  Source source{is_stdin ? "stdin" : printable(path), {}};
  const auto file = is_stdin ? os::Fd{dup(STDIN_FILENO)} : os::try_open(path, O_RDONLY);
  for (;;) {
    const auto count = file ? os::read_some(file.get(), source.bytes_, max_bytes) : -1;
    if (count == 0) return source;
    if (count < 0)
      throw InputError(fmt::format("cannot read {}: {}", source.name_, os::system_error_text()));
    if (source.bytes_.size() > max_bytes) {
      throw InputError(fmt::format("{} is over {}: split it", source.name_, size_text(max_bytes)));
    }
  }
}

Source& Source::as_text(std::string_view advice_on_nul) {
  bytes_ = os::as_utf8(std::move(bytes_), name_);
  if (const auto nul = bytes_.find('\0'); nul != std::string::npos) {
    const auto line = std::ranges::count(bytes().substr(0, nul), '\n') + 1;
    fail(static_cast<std::size_t>(line), fmt::format("a NUL byte ({})", advice_on_nul));
  }
  return *this;
}

char Source::line_ending() const { return bytes_.find('\n') == std::string::npos ? '\r' : '\n'; }

std::string Source::place(std::size_t line) const { return fmt::format("{}:{}", name_, line); }

void Source::fail(std::size_t line, std::string_view message) const {
  throw InputError(fmt::format("{}: {}", place(line), message));
}

Lines::Lines(const Source& source)
    : source_(source), rest_(source.bytes()), ending_(source.line_ending()) {}

std::optional<std::string_view> Lines::next() {
  while (!rest_.empty()) {
    const auto end = std::min(rest_.find(ending_), rest_.size() - 1) + 1;
    const auto line = trimmed(rest_.substr(0, end));
    rest_.remove_prefix(end);
    ++number_;
    if (!line.empty()) return line;
  }
  return std::nullopt;
}

}  // namespace rota::config
