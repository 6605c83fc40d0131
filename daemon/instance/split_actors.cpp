#include "daemon/instance/split_actors.hpp"

#include <unistd.h>

#include "os/system.hpp"

namespace rota::daemon {

void SplitActors::start(const os::Folder& folder, const std::vector<std::string>& roles) {
  lifeline_ = os::make_pipe();
  for (const auto& role : roles) {
    processes_.emplace(
        role, os::ChildSetup{.command = {os::library_folder() / "rotad", "actor", role,
                                         os::steady_clock_origin(), "--dir", folder.path()},
                             .descriptors = {-1, -1, STDERR_FILENO, lifeline_.read.get()}});
  }
}

std::map<std::string, int> SplitActors::ended() {
  std::map<std::string, int> statuses;
  for (auto& [role, process] : processes_) {
    if (const auto status = process.poll()) statuses.emplace(role, *status);
  }
  return statuses;
}

}  // namespace rota::daemon
