#include "client/instances.hpp"

#include <set>

#include "os/system.hpp"

namespace rota::client {
namespace {

InstanceRow describe_instance(const os::Folder& folder, const os::Folder::Owner& owner) {
  InstanceRow row{.name = folder.path().filename(),
                  .folder = folder.path(),
                  .host = owner.host,
                  .state = "stopped"};
  if (owner.stopped) return row;
  row.state = folder.is_running() ? "running" : "crashed";
  if (folder.other_host()) row.state = "elsewhere";
  if (row.state != "crashed") row.pid = owner.pid;
  return row;
}

}  // namespace

std::vector<InstanceRow> list_instances(const Destination& named) {
  std::set<Path> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{os::Folder::home(), ignored})
    paths.insert(os::Folder{entry}.path());
  if (!named.access_file) paths.insert(named.folder);
  std::vector<InstanceRow> rows;
  for (const auto& path : paths) {
    const os::Folder folder{path};
    if (const auto owner = folder.owner()) rows.push_back(describe_instance(folder, *owner));
  }
  return rows;
}

void stop_instance(Client& client, const Status& status, StopMode mode, const Warn& warn) {
  for (const auto& warning : client.ask(Stop{.mode = mode}).warnings) warn(warning);
  const auto& destination = client.destination();
  if (status.site.has_command) {
    // Such a child ends only after its command, which may be this very process.
    const bool is_inside = os::environment_variable("ROTA_DIR") == status.site.folder;
    if (is_inside || destination.at.empty()) return;
  }
  if (status.site.is_child() && !destination.at.empty()) {
    // The parent answers with this phase, from the child's folder, once the child's job has ended.
    // A parent that has crashed before it knew of the stop starts the child again.
    os::wait_until([&] {
      const auto later = client.ask(GetStatus{});
      if (later.phase == "running" && later.site.job == status.site.job && !later.site.has_command)
        client.ask(Stop{.mode = mode});
      return later.phase == "ended" || later.site.instance != status.site.instance;
    });
  }
  if (destination.access_file || (status.site.path != "/" && !destination.at.empty())) return;
  const os::Folder folder{destination.folder};
  os::wait_until([&] {
    return folder.other_host() || !folder.is_running() ||
           folder.owner().value_or(os::Folder::Owner{}).pid != status.site.pid;
  });
}

}  // namespace rota::client
