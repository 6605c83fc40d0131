// Sets ThreadSanitizer up in each of Rota's programs, for `./dev race`.
//
// The options are compiled in because $TSAN_OPTIONS would not reach every process: tests and
// workers both start programs with a new environment.

#include <dlfcn.h>

extern "C" {

/// Nobody reads a daemon's stderr, so each process writes its reports to a file. A report must not
/// change the exit status, or a supervisor would start the process again and hang the test. By
/// default the sanitizer would also sleep for a second at the end of every command. A thread that
/// is not joined is no fault: an instance ends without waiting for a scraper that has stalled.
const char* __tsan_default_options() {
  return "log_path='" REPORT_FOLDER "/report' log_exe_name=1 suppressions='" SUPPRESSIONS
         "' exitcode=0 atexit_sleep_ms=0 report_thread_leaks=0 second_deadlock_stack=1";
}

int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

/// The sanitizer treats every `clone` as a fork, and resets its own state in the child. A keeper's
/// child shares the keeper's memory until it calls exec, so the call goes straight to the C
/// library.
int __wrap_clone(int (*function)(void*), void* stack, int flags, void* argument) {
  return __clone(function, stack, flags, argument);
}

void AnnotateIgnoreWritesBegin(const char* file, int line);
void AnnotateIgnoreWritesEnd(const char* file, int line);

/// ZeroMQ's thread calls this function of libsodium to decrypt a frame in place, and then passes
/// the frame on through a queue that the sanitizer cannot see. Rota never calls it. A suppression
/// for all of libsodium would also cover Rota's own hashing, so only this call is left out.
int crypto_box_open_easy_afternm(unsigned char* plain, const unsigned char* cipher,
                                 unsigned long long length, const unsigned char* nonce,
                                 const unsigned char* key) {
  static auto* const real =
      reinterpret_cast<decltype(&crypto_box_open_easy_afternm)>(dlsym(RTLD_NEXT, __func__));
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  const int result = real(plain, cipher, length, nonce, key);
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  return result;
}
}
