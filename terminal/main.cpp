// This is the program rota-terminal. As `host COMMAND...` it gives a task a terminal on its worker.
// As `guard TEXT` it restores the user's terminal if the process that uses it is killed.
#include <unistd.h>

#include "core/model/attempt.hpp"
#include "core/model/errors.hpp"
#include "os/fd.hpp"
#include "terminal/guard.hpp"
#include "terminal/host.hpp"

int main(int argc, char** argv) {
  using namespace rota;
  try {
    const std::string_view role = argc > 2 ? argv[1] : "";
    if (role == "host") return terminal::host({argv + 2, argv + argc});
    if (role != "guard") throw Error("only Rota starts this program");
    terminal::Guard::keep_watch(argv[2]);
    return 0;
  } catch (const std::exception& error) {
    os::write_all(STDERR_FILENO, std::string{"rota: "} + error.what() + "\n");
    return cannot_execute;
  }
}
