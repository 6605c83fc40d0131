// `rota metrics` prints the metrics of an instance and its descendants, as Prometheus reads them.
#include "actors/metrics/exposition.hpp"
#include "actors/metrics/snapshot.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "daemon/commands/commands.hpp"

namespace rota::daemon {

int metrics_command(const cli::Invocation& call) {
  if (call.json())
    throw InputError(
        "metrics are Prometheus text: for JSON, see `rota overhead` and `rota status`");
  cli::print(actors::exposition_of(
      actors::TreeSnapshot::take(*cli::connect(call.destination()), call.destination())));
  return 0;
}

}  // namespace rota::daemon
