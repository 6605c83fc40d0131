#pragma once

#include <functional>

#include "actors/log.hpp"
#include "os/folder.hpp"
#include "transport/router.hpp"

namespace rota::daemon {

/// Keeps a scheduler from running where no command can reach it. If the instance's folder is
/// deleted, the process ends. If only the socket is deleted, a new epoch begins and makes another.
class FolderWatch {
 public:
  /// Checks the folder once a second, and calls `on_tick` after each check.
  FolderWatch(transport::Router& router, const os::Folder& folder, actors::Log log,
              std::function<void()> on_tick);
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;

 private:
  void check();

  transport::Router& router_;
  const os::Folder& folder_;
  actors::Log log_;
  std::function<void()> on_tick_;
  os::Fd locks_;
  os::Fd ticker_;
  bool lacked_socket_ = false;
};

}  // namespace rota::daemon
