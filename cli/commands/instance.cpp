// start, stop, status and instances.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/instance_starter.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

InstanceRow describe(const os::Folder& folder, const os::Folder::Owner& owner) {
  InstanceRow row{folder.path().filename(), folder.path(), owner.host, "stopped", {}};
  if (owner.stopped) return row;
  row.state = folder.is_running() ? "running" : "crashed";
  if (folder.other_host()) row.state = "elsewhere";
  if (row.state != "crashed") row.pid = owner.pid;
  return row;
}

/// For those commands that are about the instance as it is now, and so do not wait for a restart.
std::unique_ptr<client::Client> connect_now(const client::Destination& destination) {
  auto client = connect(destination);
  if (!destination.access_file && !os::Folder{destination.folder}.other_host())
    client->set_patience(Duration{});
  return client;
}

/// A worker outlives a crash and `--keep-running`, but a user who then stops the instance means it
/// too.
bool end_survivor(const os::Folder& folder) {
  if (folder.other_host() || folder.is_running() || !folder.own_worker()) return false;
  complain("the scheduler is not running; stopping its local worker");
  folder.end_own_worker(Duration{});
  return true;
}

}  // namespace

int start_command(const Invocation& call) {
  const auto destination = call.destination();
  Daemon daemon{call.arguments, Daemon::Kind::detached};
  if (const int status = daemon.await_ready(os::Folder{destination.folder})) return status;
  const auto status = connect(destination)->ask(GetStatus{});
  if (call.json()) {
    print_json(status);
    return 0;
  }
  complain(fmt::format(
      "started in {} with preset {} and {}{}", status.site.folder, status.settings.preset,
      counted(static_cast<std::int64_t>(status.workers), "worker"),
      status.tasks.unfinished() > 0 ? "; resuming " + counted(status.tasks.unfinished(), "task")
                                    : ""));
  if (!status.site.listen.empty()) {
    complain(fmt::format("listening on {}; join with `rota worker --access {}`", status.site.listen,
                         os::Folder{destination.folder}.access().string()));
  }
  if (!status.site.metrics.empty())
    complain("metrics are at http://" + status.site.metrics + "/metrics");
  return 0;
}

int stop_command(const Invocation& call) {
  const bool drain = call.options.has("drain");
  const bool keep = call.options.has("keep-running");
  if (drain && keep) throw InputError("give --drain or --keep-running, not both");
  const auto destination = call.destination();
  if (!destination.access_file && destination.at.empty() && !keep && !drain &&
      end_survivor(os::Folder{destination.folder}))
    return 0;
  const auto client = connect_now(destination);
  const auto status = client->ask(GetStatus{});
  if (const auto running = status.tasks[State::running]; drain && running > 0)
    complain("waiting for " + counted(running, "running task"));
  const auto otherwise = keep ? StopMode::keep_running : StopMode::requeue;
  for (const auto& warning : client->ask(Stop{drain ? StopMode::drain : otherwise}).warnings)
    warn(warning);
  if (status.site.slice && !destination.at.empty()) {
    // Only its records can answer this once its scheduler has gone, and so only once its job has
    // ended.
    os::wait_until([&] { return client->ask(GetStatus{}).phase == "ended"; });
  }
  if (destination.access_file || (status.site.path != "/" && !destination.at.empty())) return 0;
  // Until it has let go of the folder, so that a `rota start` may follow at once.
  const os::Folder folder{destination.folder};
  os::wait_until([&] {
    return folder.other_host() || !folder.is_running() ||
           folder.owner().value_or(os::Folder::Owner{}).pid != status.site.pid;
  });
  return 0;
}

int status_command(const Invocation& call) {
  const auto status = connect_now(call.destination())->ask(GetStatus{});
  if (!status.storage_problem.empty())
    warn(status.storage_problem +
         "; meanwhile listings are out of date, and submissions are refused");
  if (!status.settings.fault.empty())
    warn(status.settings.fault + " until `rota preset use` or the next start");
  if (call.json()) {
    print_json(status);
    return 0;
  }
  const auto& [site, settings] = std::tie(status.site, status.settings);
  std::vector<std::string> parameters;
  parameters.reserve(settings.values.size());
  for (const auto& [name, value] : settings.values) parameters.push_back(name + "=" + value.text);
  TextTable table;
  table.add({"Instance", site.path == "/" ? site.folder : site.path + ", in " + site.folder});
  table.add({"State", site.pid == 0 ? status.phase
                                    : fmt::format("{} on {}, pid {}{}", status.phase, site.host,
                                                  site.pid, site.split ? ", split" : "")});
  table.add({"Preset", fmt::format("{} (plugin {})", settings.preset, settings.plugin)});
  table.add({"Parameters", config::join(parameters, " ")});
  if (status.refused > 0)
    table.add(
        {"Refused", counted(static_cast<std::int64_t>(status.refused), "impossible proposal") +
                        " of the plugin; the log has examples"});
  if (status.dropped > 0)
    table.add({"Dropped", counted(static_cast<std::int64_t>(status.dropped), "bad message") +
                              "; the log has examples"});
  table.add({"Workers", std::to_string(status.workers)});
  table.add({"Tasks", counts_text(status.tasks)});
  if (!site.listen.empty()) table.add({"Listening", site.listen});
  if (!site.metrics.empty()) table.add({"Metrics", "http://" + site.metrics + "/metrics"});
  table.print();
  return 0;
}

int instances_command(const Invocation& call) {
  std::set<Path> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{os::Folder::home(), ignored})
    paths.insert(os::Folder{entry}.path());
  if (const auto named = call.destination(); !named.access_file) paths.insert(named.folder);
  TextTable table{{"NAME", "STATE", "HOST", "PID", "DIR"}};
  bool found = false;
  for (const auto& path : paths) {
    const os::Folder folder{path};
    const auto owner = folder.owner();
    if (!owner) continue;
    found = true;
    const auto row = describe(folder, *owner);
    call.json() ? print_json(row)
                : table.add({row.name, row.state, row.host,
                             row.pid ? std::to_string(*row.pid) : "-", row.folder});
  }
  if (!call.json())
    found ? table.print() : complain("no instances in " + os::Folder::home().string());
  return 0;
}

}  // namespace rota::cli
