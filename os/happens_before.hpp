// Tells ThreadSanitizer about an ordering between threads that a library provides. The sanitizer
// cannot see the atomic operations of a library that was built without it.
//
// These calls order nothing themselves, and in any other build they compile to nothing.
#pragma once

#ifdef ROTA_SANITIZE_THREADS
#include <sanitizer/tsan_interface.h>

extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
#endif

namespace rota::os {

/// Call this just before a library takes `object` to another thread.
inline void annotate_release([[maybe_unused]] void* object) {
#ifdef ROTA_SANITIZE_THREADS
  __tsan_release(object);
#endif
}

/// Call this on that other thread, just after the library has handed `object` over.
inline void annotate_acquire([[maybe_unused]] void* object) {
#ifdef ROTA_SANITIZE_THREADS
  __tsan_acquire(object);
#endif
}

/// While one of these lives, the sanitizer ignores this thread's reads and writes. Use it only
/// around a call into a library that touches none of Rota's data.
class UncheckedForRaces {
#ifdef ROTA_SANITIZE_THREADS
 public:
  UncheckedForRaces() { AnnotateIgnoreWritesBegin(__FILE__, __LINE__); }
  UncheckedForRaces(const UncheckedForRaces&) = delete;
  UncheckedForRaces& operator=(const UncheckedForRaces&) = delete;
  ~UncheckedForRaces() { AnnotateIgnoreWritesEnd(__FILE__, __LINE__); }
#endif
};

}  // namespace rota::os
