// A worker runs `rotad supervise` on each node of a child's job. The options describe the child and
// its slice of that worker.
#include <csignal>

#include "actors/tree/supervisor.hpp"
#include "config/units.hpp"
#include "config/worker_options.hpp"
#include "daemon/commands/commands.hpp"
#include "os/system.hpp"

namespace rota::daemon {

int supervise_command(const cli::Invocation& call) {
  const auto& options = call.options;
  const auto text = [&](const char* name) { return options.get(name).value_or(""); };
  const auto number = [&](const char* name) {
    return static_cast<std::uint32_t>(config::parse_integer(name, text(name), 0, INT32_MAX));
  };
  const auto slice = config::parse_worker_options(options);
  const auto lifetime = slice.lifetime.value_or(endless);
  auto worker_options = options;
  worker_options.remove("lifetime");
  const auto parent = call.destination();
  const Request request{.each = {.cpus_milli = slice.cpus_milli.value_or(whole),
                                 .mem_bytes = slice.mem_bytes.value_or(0),
                                 .gpus_milli = slice.gpus_milli.value_or(0),
                                 .disk_bytes = slice.disk_bytes.value_or(0),
                                 .named = slice.counts.named},
                        .nodes = number("nodes"),
                        .grace = config::parse_duration("--grace", text("grace"))};
  const actors::ChildInfo child{.row = {.job = config::parse_job_ref(text("job")).job,
                                        .name = Path{text("path")}.filename(),
                                        .preset = text("preset"),
                                        .request = request,
                                        .attempt = number("attempt")},
                                .path = text("path"),
                                .parent_folder = parent.folder,
                                .parent_access = parent.access_file.value_or("")};
  actors::SupervisorSetup setup{.child_info = child,
                                .choice = {.preset = text("preset"), .plugin = text("plugin")},
                                .rank = number("rank"),
                                .worker_options = config::worker_arguments(worker_options),
                                .command = call.operands,
                                .ends = lifetime == endless ? endless : os::awake_time() + lifetime,
                                .workdir = slice.workdir};
  for (const auto& assignment : options.all("set")) {
    auto [name, value] = config::parse_pair("--set", assignment);
    setup.choice.values[name].text = std::move(value);
  }
  return setup.rank == 0 ? actors::supervise_first_rank(setup)
                         : actors::supervise_other_rank(setup);
}

}  // namespace rota::daemon
