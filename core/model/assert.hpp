// Assertions, which stay on in release builds, and look-ups that assert that they find their key.
//
// An assertion is for what only a fault in Rota's own code can break. Whatever a user, a client or
// a worker can get wrong needs an `Error` or a `Failure` instead.
#pragma once

/// Ends the process, and names this place, unless the condition holds. The journal makes that safe:
/// a restart loses no job.
#define ROTA_ASSERT(...)                               \
  (__builtin_expect(static_cast<bool>(__VA_ARGS__), 1) \
       ? void()                                        \
       : ::rota::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__))

namespace rota::inline model {

/// Writes the condition and its place to stderr, and aborts.
[[noreturn, gnu::cold]] void fail_assertion(const char* condition, const char* file, int line);

/// Returns the position of a key that must be in the map or the set. A failure names the caller.
template <class Container, class Key>
auto find_existing(Container& container, const Key& key, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
  const auto found = container.find(key);
  if (found == container.end()) fail_assertion("the key is present", file, line);
  return found;
}

/// Returns the value of a key that must be in the map. A failure names the caller.
template <class Map, class Key>
auto& existing(Map& map, const Key& key, const char* file = __builtin_FILE(),
               int line = __builtin_LINE()) {
  return find_existing(map, key, file, line)->second;
}

/// Returns what a pointer that must not be null points to. A failure names the caller.
template <class Value>
Value& not_null(Value* pointer, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (pointer == nullptr) fail_assertion("the pointer is not null", file, line);
  return *pointer;
}

}  // namespace rota::inline model
