// Tests load this with LD_PRELOAD, to make a local file system behave as some network ones do. The
// words in $NETWORK_DISK choose how.
//
//   quota        A write that finds no room fails with EDQUOT, while the disk seems to have plenty.
//   no-holes     fallocate(2) fails with EOPNOTSUPP, as on NFS before 4.2.
//   local-locks  No other process's lock is seen, as with the mount option local_lock of nfs(5) on
//                another host.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

namespace {

bool has(const char* trait) {
  const char* traits = std::getenv("NETWORK_DISK");
  return traits != nullptr && std::strstr(traits, trait) != nullptr;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int as_quota(int error) { return error == ENOSPC && has("quota") ? EDQUOT : error; }

ssize_t with_quota(ssize_t result) {
  if (result < 0) errno = as_quota(errno);
  return result;
}

int control(int file, int command, void* argument) {
  if (has("local-locks")) {
    if (command == F_SETLK || command == F_OFD_SETLK) return 0;
    if (command == F_GETLK || command == F_OFD_GETLK) {
      static_cast<struct flock*>(argument)->l_type = F_UNLCK;
      return 0;
    }
  }
  return real<int(int, int, ...)>("fcntl")(file, command, argument);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  return with_quota(real<decltype(write)>("write")(file, bytes, count));
}

ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t offset) {
  return with_quota(real<decltype(pwrite64)>("pwrite64")(file, bytes, count, offset));
}

int posix_fallocate(int file, off_t offset, off_t length) {
  return as_quota(real<decltype(posix_fallocate)>("posix_fallocate")(file, offset, length));
}

int fallocate(int file, int mode, off_t offset, off_t length) {
  if (!has("no-holes")) return real<decltype(fallocate)>("fallocate")(file, mode, offset, length);
  errno = EOPNOTSUPP;
  return -1;
}

int statvfs(const char* path, struct statvfs* facts) noexcept {
  const int result = real<int(const char*, struct statvfs*)>("statvfs")(path, facts);
  if (result == 0 && has("quota")) facts->f_blocks = facts->f_bfree = facts->f_bavail = 1U << 30U;
  return result;
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return control(file, command, argument);
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
