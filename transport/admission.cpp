// ZeroMQ aborts the process when a local socket's `accept4` runs out of descriptors, and has no
// limit on connections. So this program has an `accept4` of its own, which the library then calls.
#include "transport/admission.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

namespace {

constexpr rlim_t spare_descriptors = 48;
constexpr int pause_ms = 10;

std::atomic<bool> is_limited = false;

bool is_too_many(int descriptor) {
  rlimit limit{};
  // A new descriptor is always the lowest one that is free.
  return is_limited && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor) + spare_descriptors >= limit.rlim_cur;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* length, int flags) {
  const auto descriptor = static_cast<int>(syscall(SYS_accept4, listener, address, length, flags));
  if (descriptor >= 0 ? !is_too_many(descriptor)
                      : errno != EMFILE && errno != ENOMEM && errno != ENOBUFS)
    return descriptor;
  descriptor >= 0 ? close(descriptor) : poll(nullptr, 0, pause_ms);
  errno = ECONNABORTED;
  return -1;
}

void rota::limit_connections() { is_limited = true; }
