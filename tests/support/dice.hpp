#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace rota::test {

/// Gives random numbers that depend only on the seed. The standard's distributions are not used,
/// because they differ from one library to another.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// Returns a number from `least` to `most`, both included.
  std::int64_t from(std::int64_t least, std::int64_t most) {
    return least +
           static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool one_in(std::int64_t count) { return from(1, count) == 1; }
  template <class T>
  T among(std::initializer_list<T> items) {
    return items.begin()[from(0, std::ssize(items) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace rota::test
