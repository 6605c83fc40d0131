#include "cli/output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

using namespace std::chrono_literals;

thread_local CapturedOutput* captured = nullptr;

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && os::environment_variable("TERM") != "dumb";
}

const char* colour_of(State state) {
  switch (state) {
    case State::running: return "36";
    case State::completed: return "32";
    case State::held:
    case State::cancelled: return "33";
    case State::failed:
    case State::timeout: return "31";
    case State::pending: break;
  }
  return nullptr;
}

/// Returns how many columns of a terminal the text fills. fmt tells that only by how much it pads,
/// and no text has more columns than bytes.
std::size_t width_of(std::string_view text) {
  const auto padding = fmt::formatted_size("{:<{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

}  // namespace

CapturedOutput::CapturedOutput() { captured = this; }

CapturedOutput::~CapturedOutput() { captured = nullptr; }

void print(std::string_view text) {
  if (captured != nullptr) {
    captured->printed += text;
    return;
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
    os::throw_system_error("cannot write the output");
}

void flush_output() {
  if (captured == nullptr && std::fflush(stdout) != 0)
    os::throw_system_error("cannot write the output");
}

void complain(std::string_view text) {
  if (captured != nullptr) {
    captured->complaints.push_back(printable(text));
    return;
  }
  std::ignore = std::fflush(stdout);
  // Under `--pty` the terminal is raw, and does not go back to the start of the line by itself.
  termios modes{};
  const bool is_raw = tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_oflag & OPOST) == 0;
  os::write_all(STDERR_FILENO, "rota: " + printable(text) + (is_raw ? "\r\n" : "\n"));
}

void warn(std::string_view text) { complain("warning: " + std::string{text}); }

std::string local_time(WallTime time, const char* format) {
  const auto seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::string time_text(WallTime time) {
  const bool is_today = local_time(time, "%F") == local_time(os::wall_now(), "%F");
  return local_time(time, is_today ? "%T" : "%F %T");
}

std::string elapsed_text(Duration length) {
  using std::chrono::round;
  length = std::max(length, Duration{});
  if (length < 1s) return fmt::format("{}ms", round<std::chrono::milliseconds>(length).count());
  if (length < 1min) return fmt::format("{:.1f}s", in_seconds(length));
  return duration_text(length < 1h ? Duration{round<std::chrono::seconds>(length)}
                                   : round<std::chrono::minutes>(length));
}

std::string elapsed_text_of_seconds(double seconds) {
  return elapsed_text(Duration{std::llround(seconds * 1e6)});
}

std::string counts_text(const JobCounts& counts) {
  Counts widened;
  widened.add(counts);
  return counts_text(widened);
}

std::string counts_text(const Counts& counts) {
  std::string text;
  for (const auto state : all_states) {
    if (counts[state] > 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", counts[state], name_of(state));
  }
  return text.empty() ? "none" : text;
}

TextTable::Cell::Cell(std::string_view text, const char* colour)
    : text(printable(text)), colour(colour) {}

TextTable::Cell::Cell(State state) : Cell(name_of(state), colour_of(state)) {}

TextTable::TextTable(const std::vector<std::string>& header) {
  if (header.empty()) return;
  auto& row = rows_.emplace_back();
  for (const auto& title : header) row.emplace_back(title, "1");
}

void TextTable::drop_blank_columns(std::initializer_list<std::string_view> titles) {
  for (const auto title : titles) {
    const auto column =
        std::ranges::find(rows_.front(), title, &Cell::text) - rows_.front().begin();
    if (std::all_of(rows_.begin() + 1, rows_.end(),
                    [&](const auto& row) { return row.begin()[column].text == "-"; })) {
      for (auto& row : rows_) row.erase(row.begin() + column);
    }
  }
}

void TextTable::print() const {
  const bool coloured = is_terminal(STDOUT_FILENO) && !os::environment_variable("NO_COLOR");
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column].text));
    }
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto& [text, colour] = row[column];
      line += coloured && colour != nullptr ? fmt::format("\x1b[{}m{}\x1b[0m", colour, text) : text;
      line.append(widths[column] - width_of(text) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    rota::cli::print(line + "\n");
  }
}

ProgressBar::ProgressBar() : visible_(is_terminal(STDERR_FILENO)), started_(os::steady_now()) {}

void ProgressBar::show(const Counts& tasks, std::optional<WallTime> expected_end) {
  constexpr std::int64_t cells = 24;
  const auto elapsed = os::steady_now() - started_;
  const auto ended = tasks.total() - tasks.unfinished();
  if (!ended_at_start_) ended_at_start_ = ended;
  const auto ended_here = ended - *ended_at_start_;
  if (!visible_ || tasks.total() == 0) return;
  const auto filled = static_cast<std::size_t>(cells * ended / tasks.total());
  auto line = fmt::format("[{:<{}}] {}/{}, {} running", std::string(filled, '#'), cells, ended,
                          tasks.total(), tasks[State::running]);
  if (tasks[State::held] > 0) line += fmt::format(", {} held", tasks[State::held]);
  if (tasks.unsuccessful() > 0) line += fmt::format(", {} not completed", tasks.unsuccessful());
  if (expected_end) {
    line += ", expected to end at " + time_text(*expected_end);
  } else if (ended_here > 0 && elapsed > 2s) {
    line += ", about " + elapsed_text(elapsed / ended_here * tasks.unfinished()) + " left";
  }
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    line = line.substr(0, size.ws_col - 1U);
  os::write_all(STDERR_FILENO, "\r" + line + "\x1b[K");
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) os::write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace rota::cli
