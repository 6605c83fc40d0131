#include "keeper/orphan_guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

void kill_on_hang_up(const os::Fd& socket, pid_t group) {
  fcntl(socket.get(), F_SETSIG, SIGKILL);
  fcntl(socket.get(), F_SETOWN, -group);
  fcntl(socket.get(), F_SETFL, O_ASYNC);
}

}  // namespace

void OrphanGuard::cover(const std::vector<pid_t>& processes) {
  std::set<pid_t> groups;
  for (const pid_t process : processes) groups.insert(getpgid(process));
  groups.erase(-1);  // That process has ended.
  groups.erase(getpgrp());

  // A scan can miss a living process, so a group that seems to have gone is disarmed, not killed.
  std::erase_if(groups_, [&](const auto& entry) {
    if (groups.contains(entry.first)) return false;
    fcntl(entry.second.first.get(), F_SETFL, 0);
    fcntl(entry.second.second.get(), F_SETFL, 0);
    return true;
  });

  // Each group takes two descriptors, and the keeper needs half of its limit for itself.
  const auto most_groups = os::descriptor_limit() / 4;
  for (const pid_t group : groups) {
    if (groups_.contains(group) || groups_.size() >= most_groups) continue;
    try {
      const auto& [one, other] = groups_.emplace(group, os::make_socket_pair()).first->second;
      kill_on_hang_up(one, group);
      kill_on_hang_up(other, group);
    } catch (const Error&) {
      return;  // The machine is short of descriptors. The next call tries again.
    }
  }
}

}  // namespace rota::keeper
