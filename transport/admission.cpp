// ZeroMQ aborts the process when a local socket's `accept4` runs out of descriptors, and has no
// limit on connections. So this program has an `accept4` of its own, which the library then calls.
#include "transport/admission.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace {

constexpr rlim_t spare_descriptors = 48;
constexpr rlim_t reserved_connections = 8;
constexpr int pause_ms = 10;

std::atomic<bool> is_limited = false;

bool is_among_the_last(rlim_t count, int descriptor) {
  rlimit limit{};
  // A new descriptor is always the lowest one that is free.
  return is_limited && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor) + count >= limit.rlim_cur;
}

/// With a greeting of ZMTP 3.0 whose mechanism does not exist. A mere close would look the same as
/// a wrong key.
void turn_away(int descriptor) {
  constexpr std::array<unsigned char, 64> greeting{0xff, 0,    0, 0, 0,   0,   0,   0,
                                                   1,    0x7f, 3, 0, 'B', 'U', 'S', 'Y'};
  send(descriptor, greeting.data(), greeting.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  close(descriptor);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* length, int flags) {
  const auto descriptor = static_cast<int>(syscall(SYS_accept4, listener, address, length, flags));
  if (descriptor >= 0 ? !is_among_the_last(spare_descriptors, descriptor)
                      : errno != EMFILE && errno != ENOMEM && errno != ENOBUFS)
    return descriptor;
  descriptor >= 0 ? turn_away(descriptor) : void(poll(nullptr, 0, pause_ms));
  errno = ECONNABORTED;
  return -1;
}

void rota::transport::limit_connections() { is_limited = true; }

bool rota::transport::is_in_reserve(int descriptor) {
  return is_among_the_last(spare_descriptors + reserved_connections, descriptor);
}
