#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace rota::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// The standard's distributions differ from one library to another, and this does not.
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
