// A test links this into a copy of the keeper, to slow each launch as a slow file system would.
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/variants/delay.hpp"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int chdir(const char* path) noexcept {
  if (std::string_view{path} != "/") rota::test::delay_if_asked("launch");
  return static_cast<int>(syscall(SYS_chdir, path));
}
