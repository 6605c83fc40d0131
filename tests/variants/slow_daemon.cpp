// A test links this into a copy of `rotad`, to slow the disk under its journal, or its decoder.
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/variants/delay.hpp"
#include "transport/wire.hpp"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int fdatasync(int descriptor) {
  rota::test::delay_if_asked("journal");
  return static_cast<int>(syscall(SYS_fdatasync, descriptor));
}

// The linker's `--wrap` gives these names their meaning.
rota::Envelope real_from_frame(std::string_view frame) asm("__real_" FROM_FRAME);
rota::Envelope slow_from_frame(std::string_view frame) asm("__wrap_" FROM_FRAME);

rota::Envelope slow_from_frame(std::string_view frame) {
  rota::test::delay_if_asked("codec");
  return real_from_frame(frame);
}
