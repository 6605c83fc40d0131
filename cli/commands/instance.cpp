// `rota start`, `stop`, `status` and `instances`.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/instance_starter.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/instances.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

/// Connects for a command that is about the instance as it is now, and so awaits no restart.
std::unique_ptr<client::Client> connect_now(const client::Destination& destination) {
  auto client = connect(destination);
  if (!destination.access_file && !os::Folder{destination.folder}.other_host())
    client->set_patience(Duration{});
  return client;
}

/// A worker outlives a crash and `--keep-running`, but a user who then stops the instance means the
/// worker too. Returns whether there was such a worker.
bool stop_surviving_worker(const os::Folder& folder) {
  if (folder.other_host() || folder.is_running() || !folder.own_worker()) return false;
  complain("the scheduler is not running; stopping its local worker");
  folder.end_own_worker(Duration{});
  return true;
}

}  // namespace

int start_command(const Invocation& call) {
  if (call.options.has("foreground")) return run_in_rotad(call);
  const auto destination = call.destination();
  InstanceStarter starter{call.arguments, InstanceStarter::Kind::detached};
  if (const int status = starter.await_ready(os::Folder{destination.folder})) return status;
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
      stop_surviving_worker(os::Folder{destination.folder}))
    return 0;
  const auto client = connect_now(destination);
  const auto status = client->ask(GetStatus{});
  if (const auto running = status.tasks[State::running]; drain && running > 0)
    complain("waiting for " + counted(running, "running task"));
  auto mode = StopMode::requeue;
  if (drain) mode = StopMode::drain;
  if (keep) mode = StopMode::keep_running;
  client::stop_instance(*client, status, mode, warn);
  return 0;
}

int status_command(const Invocation& call) {
  const auto status = connect_now(call.destination())->ask(GetStatus{});
  if (!status.storage_problem.empty())
    warn(status.storage_problem +
         "; meanwhile listings are out of date, and submissions are refused");
  if (!status.state_warning.empty()) warn(status.state_warning);
  if (!status.settings.fault.empty())
    warn(status.settings.fault + " until `rota preset use` or the next start");
  if (call.json()) {
    print_json(status);
    return 0;
  }
  const auto& site = status.site;
  const auto& settings = status.settings;
  std::vector<std::string> parameters;
  parameters.reserve(settings.values.size());
  for (const auto& [name, value] : settings.values) parameters.push_back(name + "=" + value.text);
  TextTable table;
  table.add({"Instance", site.path == "/" ? site.folder : site.path + ", in " + site.folder});
  table.add({"State", site.pid == 0 ? status.phase
                                    : fmt::format("{} on {}, pid {}{}", status.phase, site.host,
                                                  site.pid, site.split ? ", split" : "")});
  table.add_field("Version", site.version);
  table.add({"Preset", fmt::format("{} (plugin {})", settings.preset, settings.plugin)});
  if (!site.policy_worker.empty()) table.add({"Policy on", "worker " + site.policy_worker});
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
  const auto instances = client::list_instances(call.destination());
  if (call.json()) {
    for (const auto& instance : instances) print_json(instance);
    return 0;
  }
  if (instances.empty()) {
    complain("no instances in " + os::Folder::home().string());
    return 0;
  }
  TextTable table{{"NAME", "STATE", "HOST", "PID", "DIR"}};
  for (const auto& row : instances)
    table.add(
        {row.name, row.state, row.host, row.pid ? std::to_string(*row.pid) : "-", row.folder});
  table.print();
  return 0;
}

}  // namespace rota::cli
