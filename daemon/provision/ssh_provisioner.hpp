#pragma once

#include <list>

#include "daemon/provision/ssh_access.hpp"
#include "daemon/provision/ssh_host.hpp"
#include "os/folder.hpp"

namespace rota::daemon::ssh {

/// Keeps a worker running on each of some hosts. It asks the instance nothing, so a worker's key is
/// all that it needs.
class Provisioner {
 public:
  /// `folder` is the instance's, if that can be read from here. It tells when the instance stops.
  Provisioner(const std::vector<WantedWorker>& workers, const LoginCommand& login,
              ReadAccess read_access, std::optional<Path> folder);

  /// Runs until a signal comes or the instance is stopped, and the workers have left. Throws if a
  /// worker could not be told to leave, or if other commands have taken over every host.
  void run();

 private:
  void advance_hosts();
  void wait(const os::Fd& signals) const;
  void on_signal(int signal);
  /// Looks whether the instance has been stopped, and whether its address has changed.
  void review_instance();
  void throw_if_workers_remain() const;

  ReadAccess read_access_;
  std::optional<Path> folder_;
  std::string access_;
  std::list<Host> hosts_;
  actors::Log log_ = actors::log_as("provision");
  int signals_taken_ = 0;
  bool is_ending_ = false;
  bool keeps_workers_ = false;  ///< The instance was stopped with `--keep-running`.
};

}  // namespace rota::daemon::ssh
