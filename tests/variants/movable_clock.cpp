// Tests load this with LD_PRELOAD, to set the wall clock for Rota's processes alone. The file that
// $MOVABLE_CLOCK names holds the seconds by which that clock is ahead.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace {

long seconds_ahead() {
  const char* path = std::getenv("MOVABLE_CLOCK");
  const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return 0;
  std::array<char, 32> text{};
  const auto length = read(file, text.data(), text.size() - 1);
  close(file);
  return length > 0 ? std::strtol(text.data(), nullptr, 10) : 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto status = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (status == 0 && clock == CLOCK_REALTIME) time->tv_sec += seconds_ahead();
  return status;
}
