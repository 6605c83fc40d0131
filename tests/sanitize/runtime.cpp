// Sets AddressSanitizer up in each of Rota's programs, for `./dev sanitize`.
//
// The options are compiled in because $ASAN_OPTIONS would not reach a keeper, which gets only the
// loader's variables.

extern "C" {

/// Some tests preload a library, which then comes before the sanitizer's own.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }

/// Rota never shuts libpmix's server down, for the reason that `PmixLibrary` gives.
const char* __lsan_default_suppressions() { return "leak:libpmix\n"; }

/// A list of the suppressed leaks would end up in a task's output.
const char* __lsan_default_options() { return "print_suppressions=0"; }
}
