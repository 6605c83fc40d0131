// Limits the hub's connections, by defining an `accept4` that ZeroMQ calls in place of the C
// library's. Without a limit, enough waiting clients would take the descriptors that the journal
// needs, and then end the scheduler.
//
// ZeroMQ 4.3.4 leaves no simpler way:
// - It aborts the process when `accept4` on a local socket fails with EMFILE, ENOMEM or ENOBUFS
//   (`ipc_listener_t::accept`). On a TCP socket it tries again at once, and so spins.
// - It has no limit on connections. ZMQ_MAX_SOCKETS counts only its own sockets, and its accept
//   filters look only at the peer's address or credentials.
// - Its monitor and its authentication handler hear of a connection only after it has a descriptor.
// - ZMQ_USE_FD takes a listening socket, so Rota cannot accept connections and hand them over.
//
// The scheduler raises its soft limit on descriptors too, but the hard limit may be low.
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

/// Connections leave this many descriptors for the process's own files.
constexpr rlim_t spare_descriptors = 48;
constexpr rlim_t reserved_connections = 8;
constexpr int pause_ms = 10;

std::atomic<bool> is_limited = false;

/// Says whether at most `count` descriptors were free when this one was made.
bool is_among_the_last(rlim_t count, int descriptor) {
  rlimit limit{};
  // A new descriptor is always the lowest one that is free.
  return is_limited && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor) + count >= limit.rlim_cur;
}

/// Closes the connection after a greeting of ZMTP 3.0 that names a mechanism which does not exist.
/// To the peer, a mere close would look the same as a wrong key.
void turn_away(int descriptor) {
  constexpr std::array<unsigned char, 64> greeting{0xff, 0,    0, 0, 0,   0,   0,   0,
                                                   1,    0x7f, 3, 0, 'B', 'U', 'S', 'Y'};
  send(descriptor, greeting.data(), greeting.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  close(descriptor);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* length, int flags) {
  const auto descriptor = static_cast<int>(syscall(SYS_accept4, listener, address, length, flags));
  if (descriptor >= 0) {
    if (!is_among_the_last(spare_descriptors, descriptor)) return descriptor;
    turn_away(descriptor);
  } else {
    if (errno != EMFILE && errno != ENOMEM && errno != ENOBUFS) return descriptor;
    // The connection is still waiting, so ZeroMQ will call again at once.
    poll(nullptr, 0, pause_ms);
  }
  // ZeroMQ takes this error for a peer that gave up, and goes on.
  errno = ECONNABORTED;
  return -1;
}

void rota::transport::limit_connections() { is_limited = true; }

bool rota::transport::is_in_reserve(int descriptor) {
  return is_among_the_last(spare_descriptors + reserved_connections, descriptor);
}
