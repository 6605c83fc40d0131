#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/model/attempt.hpp"

namespace rota::top {

/// No style carries a meaning that the text lacks, because a terminal may have no colours.
enum class Style : std::uint8_t { plain, strong, heading, busy, good, odd, bad };

constexpr Style style_of(State state) {
  switch (state) {
    case State::running: return Style::busy;
    case State::completed: return Style::good;
    case State::held:
    case State::cancelled: return Style::odd;
    case State::failed:
    case State::timeout: return Style::bad;
    case State::pending: break;
  }
  return Style::plain;
}

/// Is one line of the screen, as texts that follow each other in columns of their own.
struct Line {
  static constexpr int rest = -1;
  struct Cell {
    std::string text;
    int width = rest;  ///< The text is cut to this, and a space follows.
    Style style = Style::plain;
  };

  Line& add(std::string text, int width = rest, Style style = Style::plain) {
    cells.push_back({std::move(text), width, style});
    return *this;
  }

  std::vector<Cell> cells;
  bool is_inverse = false;
};

using Lines = std::vector<Line>;

struct Size {
  int rows = 0;
  int columns = 0;
};

/// Returns a text such as `[###-----]` with that many cells. It is empty or full only if that is
/// exactly so.
inline std::string bar_text(std::int64_t part, std::int64_t all, int cells) {
  const auto share = all > 0 ? static_cast<double>(part) / static_cast<double>(all) : 0;
  const int filled =
      std::clamp(static_cast<int>(share * cells), share > 0 ? 1 : 0, share < 1 ? cells - 1 : cells);
  return "[" + std::string(static_cast<std::size_t>(filled), '#') +
         std::string(static_cast<std::size_t>(cells - filled), '-') + "]";
}

}  // namespace rota::top
