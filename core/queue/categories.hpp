#pragma once

#include <map>

#include "core/messages/journalling.hpp"

namespace rota::queue {

/// What the tasks of each category are known to need.
class Categories {
 public:
  static constexpr std::size_t most = 10'000;
  static constexpr std::uint32_t window = 1000;
  /// No guess is smaller: a limit of next to nothing would end any program.
  static constexpr Footprint smallest{std::int64_t{32} << 20U, std::int64_t{1} << 20U};

  explicit Categories(std::map<std::string, Category> known = {}) : known_(std::move(known)) {}

  /// The peaks with a margin, in coarse steps so that they seldom change. 0 where none is known.
  Footprint need_of(const std::string& name) const;
  /// Takes in a completed task. Returns records only if what some category needs has changed.
  std::vector<record::CategoryChanged> observe(const std::string& name, const Footprint& used,
                                               TimePoint now);

 private:
  std::map<std::string, Category> known_;
};

}  // namespace rota::queue
