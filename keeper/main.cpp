// This is the program rota-keeper, which runs one task at a time for a worker. It is a small
// program of its own, because starting a process costs more the larger its parent is.
#include <fcntl.h>
#include <sys/prctl.h>

#include <cstdio>

#include "keeper/keeper.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

/// The arguments are the limit on open files that the worker had before it raised its own, the
/// origin of the worker's steady clock, and its `--workdir`.
int main(int argc, char** argv) {
  try {
    if (argc != 4 || fcntl(rota::keeper::keeper_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
      throw rota::Error("only a worker starts this program");
    }
    rota::os::set_descriptor_limit(std::strtoull(argv[1], nullptr, 10));
    rota::os::set_steady_clock_origin(argv[2]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    rota::os::prefer_quick_wakeups();
    rota::os::set_nonblocking(rota::keeper::keeper_descriptor);
    rota::keeper::Keeper{argv[3]}.run();
    return 0;
  } catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "rota-keeper: %s\n", error.what());
    return 1;
  }
}
