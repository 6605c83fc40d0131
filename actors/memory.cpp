// The scheduler makes and drops dozens of small objects for each task. jemalloc does that in
// about half the instructions that the C library takes.
#include "actors/memory.hpp"

#include <jemalloc/jemalloc.h>

#include <string>

// There is only one arena, because what one actor allocates another frees. With more arenas, each
// would keep a reserve of its own.
const char* malloc_conf = "narenas:1";

namespace rota::actors {

void release_free_memory() {
#ifndef ROTA_SANITIZE  // The sanitizer has an allocator of its own.
  static const auto purge_all = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
  mallctl(purge_all.c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

}  // namespace rota::actors
