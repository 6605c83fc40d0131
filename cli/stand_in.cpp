// A wheel cannot hold links, so there each of Slurm's commands is a copy of this small program. It
// runs `rota` under the name by which it was called. A shell script could not do that, and would
// change the environment that `sbatch` records.
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

int main(int /*argc*/, char** argv) {
  static constexpr char way_to_rota[] = "/../../../bin/rota";
  constexpr int cannot_execute = 126;
  std::array<char, PATH_MAX + sizeof way_to_rota> path{"/proc/self/exe"};
  std::array<char, PATH_MAX> own{};
  if (readlink(path.data(), own.data(), own.size() - 1) > 0) {
    std::memcpy(path.data(), own.data(), own.size());
    std::memcpy(std::strrchr(path.data(), '/'), way_to_rota, sizeof way_to_rota);
    execv(path.data(), argv);
  }
  dprintf(STDERR_FILENO, "%s: error: cannot run %s: %s\n", program_invocation_short_name,
          path.data(), std::strerror(errno));
  return cannot_execute;
}
