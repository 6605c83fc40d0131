#include "config/toml_depth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace rota::config {
namespace {

/// Returns the offset of the last character of the string that opens at `start`.
std::size_t end_of_toml_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string three(3, quote);
  const auto mark = text.substr(start, 3) == three ? three : std::string(1, quote);
  for (auto place = start + mark.size(); place < text.size(); ++place) {
    if (quote == '"' && text[place] == '\\') {
      ++place;
    } else if (text.substr(place, mark.size()) == mark) {
      // A string of several lines may end with quotes of its own.
      return mark == three ? std::min(text.find_first_not_of(quote, place), text.size()) - 1
                           : place;
    }
  }
  return text.size();
}

/// Follows how many tables and arrays enclose each character. It must be given only the characters
/// outside strings and comments.
class TomlDepth {
 public:
  std::size_t depth() const { return depth_; }

  void take(char letter) {
    if (letter == '\n' && open_.empty()) {
      depth_ = table_depth_;
      is_in_value_ = false;
    } else if (letter == '=') {
      is_in_value_ = true;
    } else if (letter == '.' && !is_in_value_) {
      ++depth_;
    } else if (letter == '[' && open_.empty() && !is_in_value_) {
      depth_ = 1;  // A table's header begins.
    } else if (letter == ']' && open_.empty() && !is_in_value_) {
      table_depth_ = depth_;
    } else if (letter == '[' || letter == '{') {
      is_in_value_ = letter == '[';
      open_.push_back({.depth = ++depth_, .is_array = is_in_value_});
    } else if (letter == ',' && !open_.empty()) {
      depth_ = open_.back().depth;
      is_in_value_ = open_.back().is_array;
    } else if ((letter == ']' || letter == '}') && !open_.empty()) {
      depth_ = open_.back().depth - 1;
      is_in_value_ = true;
      open_.pop_back();
    }
  }

 private:
  struct Bracket {
    std::size_t depth = 0;  ///< This is the depth inside the bracket.
    bool is_array = false;
  };

  std::vector<Bracket> open_;
  std::size_t table_depth_ = 0;  ///< This is the depth of the keys below the last header.
  std::size_t depth_ = 0;
  bool is_in_value_ = false;
};

}  // namespace

void check_toml_depth(const Source& source) {
  constexpr std::size_t most_levels = 256;  // The file itself is the first level.
  const auto text = source.bytes();
  TomlDepth nesting;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '#') {
      place = std::min(text.find('\n', place), text.size()) - 1;
    } else if (letter == '"' || letter == '\'') {
      place = end_of_toml_string(text, place);
    } else {
      nesting.take(letter);
    }
    if (nesting.depth() < most_levels) continue;
    source.fail(static_cast<std::size_t>(std::ranges::count(text.substr(0, place), '\n')) + 1,
                fmt::format("keys, tables and arrays are nested too deeply: the greatest depth is "
                            "{} levels",
                            most_levels));
  }
}

}  // namespace rota::config
