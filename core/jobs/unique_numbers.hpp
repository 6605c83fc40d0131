#pragma once

#include <utility>

#include "core/model/ids.hpp"

namespace rota::jobs {

/// Numbers the attempts that the queue makes without the policy, and its requests about children.
/// Invariant: no other epoch uses any of these numbers, and the policy gives none to an attempt.
class UniqueNumbers {
 public:
  explicit UniqueNumbers(std::uint64_t epoch) : last_(raw(attempt_id(epoch, upper_half))) {}

  /// Takes `count` consecutive numbers, and returns the first.
  std::uint64_t take(std::uint64_t count = 1) { return std::exchange(last_, last_ + count) + 1; }

 private:
  /// The policy has the lower half of each epoch's attempt ids.
  static constexpr std::uint64_t upper_half = std::uint64_t{1} << 39U;

  std::uint64_t last_;
};

}  // namespace rota::jobs
