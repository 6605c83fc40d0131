#include "top/screen.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cwchar>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace rota::top {
namespace {

/// Returns the terminal's code for that ability, without the pauses that old terminals needed.
std::string code_for(const char* ability) {
  const char* found = tigetstr(ability);
  const std::string code = found != nullptr ? found : "";
  return code.substr(0, code.find("$<"));
}

void define_colours() {
  if (!has_colors() || os::environment_variable("NO_COLOR")) return;
  start_color();
  use_default_colors();
  for (const auto& [style, colour] :
       {std::pair{Style::busy, COLOR_CYAN}, std::pair{Style::good, COLOR_GREEN},
        std::pair{Style::odd, COLOR_YELLOW}, std::pair{Style::bad, COLOR_RED}})
    init_pair(raw(style), static_cast<short>(colour), -1);
}

void use_style(Style style, bool is_inverse) {
  attr_t attributes = is_inverse ? A_REVERSE : A_NORMAL;
  if (style == Style::strong || style == Style::heading) attributes |= A_BOLD;
  const bool is_coloured = style >= Style::busy && !is_inverse && COLOR_PAIRS > 0;
  wattr_set(stdscr, attributes, static_cast<short>(is_coloured ? raw(style) : 0), nullptr);
}

/// Returns the text as exactly that many columns, of which the last is `>` if the text is cut. A
/// character that the locale lacks becomes `?`.
std::wstring fitted(const std::string& text, int width) {
  const auto safe = printable(text);
  std::wstring wide;
  int used = 0;
  std::mbstate_t state{};
  for (std::string_view rest = safe; !rest.empty();) {
    wchar_t letter = 0;
    auto length = std::mbrtowc(&letter, rest.data(), rest.size(), &state);
    if (length > rest.size() || wcwidth(letter) < 0) {
      letter = L'?';
      state = {};
      // The further bytes of a character of UTF-8 begin with the bits 10.
      for (length = 1;
           length < rest.size() && (static_cast<unsigned char>(rest[length]) & 0xc0U) == 0x80;)
        ++length;
    }
    rest.remove_prefix(length);
    if (used + wcwidth(letter) > width - (rest.empty() ? 0 : 1))
      return wide.append(static_cast<std::size_t>(width - used - 1), L' ') + L'>';
    used += wcwidth(letter);
    wide += letter;
  }
  return wide.append(static_cast<std::size_t>(width - used), L' ');
}

void draw_line(int row, const Line& line, int columns) {
  wmove(stdscr, row, 0);
  int left = columns;
  for (const auto& cell : line.cells) {
    if (left == 0) break;
    if (cell.width == 0) continue;
    const int width = cell.width == Line::rest ? left : std::min(cell.width, left);
    const int gap = width < left ? 1 : 0;
    use_style(cell.style, line.is_inverse);
    waddwstr(stdscr, fitted(cell.text, width).append(static_cast<std::size_t>(gap), L' ').c_str());
    left -= width + gap;
  }
}

}  // namespace

Screen::Screen() {
  termios usual{};
  if (tcgetattr(STDIN_FILENO, &usual) != 0 || isatty(STDOUT_FILENO) != 1)
    throw InputError(
        "`rota top` needs a terminal: `rota jobs` and `rota workers` print the same once");
  std::ignore = std::setlocale(LC_CTYPE, "");
  screen_ = newterm(nullptr, stdout, stdin);
  if (screen_ == nullptr || code_for("cup").empty()) {
    if (screen_ != nullptr) endwin();
    throw InputError("`rota top` cannot draw on the terminal " +
                     in_quotes(os::environment_variable("TERM").value_or("")) +
                     ": set TERM to one that this machine knows, such as xterm");
  }
  cbreak();
  noecho();
  nonl();
  guard_.emplace(STDIN_FILENO, usual,
                 code_for("sgr0") + code_for("rmcup") + code_for("cnorm") + code_for("rmkx"));
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(50);
  // Otherwise a key that is waiting would put the drawing off.
  typeahead(-1);
  curs_set(0);
  define_colours();
  on_resize();
}

Screen::~Screen() {
  endwin();
  delscreen(screen_);
}

// NOLINTBEGIN(*-convert-member-functions-to-static): these need the terminal that the object holds.

Size Screen::size() const { return {LINES, COLS}; }

void Screen::draw(const Lines& lines) const {
  werase(stdscr);
  for (int row = 0; row < std::min<std::ptrdiff_t>(LINES, std::ssize(lines)); ++row)
    draw_line(row, lines[static_cast<std::size_t>(row)], COLS);
  wrefresh(stdscr);
}

std::optional<int> Screen::next_key() const {
  constexpr int escape = 0x1b;
  constexpr int erase_key = 0x7f;
  switch (const int key = wgetch(stdscr); key) {
    case ERR: return std::nullopt;
    case KEY_RESIZE: return next_key();
    case '\f': clearok(curscr, true); return next_key();
    case KEY_UP: return key_up;
    case KEY_DOWN: return key_down;
    case KEY_PPAGE: return key_page_up;
    case KEY_NPAGE: return key_page_down;
    case KEY_HOME: return key_first;
    case KEY_END: return key_last;
    case KEY_ENTER:
    case KEY_RIGHT:
    case '\r':
    case '\n': return key_enter;
    case KEY_BACKSPACE:
    case KEY_LEFT:
    case '\b':
    case erase_key:
    case escape: return key_back;
    default: return key;
  }
}

void Screen::on_resize() const {
  if (winsize size{};
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
    resizeterm(size.ws_row, size.ws_col);
  clearok(curscr, true);
}

void Screen::suspend() const {
  endwin();
  std::ignore = raise(SIGSTOP);
  wrefresh(stdscr);
  on_resize();
}

// NOLINTEND(*-convert-member-functions-to-static)

}  // namespace rota::top
