#pragma once

#include <optional>

#include "terminal/guard.hpp"
#include "top/canvas.hpp"

struct screen;

namespace rota::top {

/// A key that types a character has that character's code.
enum Key : int {
  key_up = -1,
  key_down = -2,
  key_page_up = -3,
  key_page_down = -4,
  key_first = -5,
  key_last = -6,
  key_enter = -7,
  key_back = -8,
};

/// Has the whole terminal for as long as it lives.
/// Invariant: no control character of a line's text reaches the terminal.
class Screen {
 public:
  /// Throws `InputError` unless the standard streams are a terminal that can show a full screen.
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  Size size() const;
  void draw(const Lines& lines) const;
  /// Returns nothing if no key is waiting.
  std::optional<int> next_key() const;

  /// Takes the terminal's new size.
  void on_resize() const;
  /// Gives the terminal back and stops this process, until it is continued.
  void suspend() const;

 private:
  ::screen* screen_ = nullptr;
  std::optional<terminal::Guard> guard_;
};

}  // namespace rota::top
