#pragma once

#include <map>

#include "core/messages/journalling.hpp"

namespace rota::jobs {

/// Remembers how much memory and disk the tasks of each category have used.
/// Invariant: it knows at most `most_categories`, and forgets the least recently used one first.
class Categories {
 public:
  static constexpr std::size_t most_categories = 10'000;
  /// A peak counts during the window of this many tasks in which it was seen, and during the next.
  static constexpr std::uint32_t window = 1000;
  /// No guess is smaller than this, since a limit of next to nothing would end any program.
  static constexpr Footprint smallest{std::int64_t{32} << 20U, std::int64_t{1} << 20U};

  explicit Categories(std::map<std::string, Category> known = {}) : known_(std::move(known)) {}

  /// Returns the peaks with a margin, in coarse steps so that they seldom change. An amount is 0 if
  /// nothing is known of it.
  Footprint need_of(const std::string& name) const;
  /// Takes in a completed task. It returns records only if the need of some category has changed.
  std::vector<record::CategoryChanged> observe(const std::string& name, const Footprint& used,
                                               TimePoint now);

 private:
  std::map<std::string, Category> known_;
};

}  // namespace rota::jobs
