#include "core/model/assert.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace rota::inline model {

void fail_assertion(const char* condition, const char* file, int line) {
  fmt::print(stderr, "rota: internal error at {}:{}: this does not hold: {}\n", file, line,
             condition);
  std::abort();
}

}  // namespace rota::inline model
