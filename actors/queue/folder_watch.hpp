#pragma once

#include <functional>

#include "actors/log.hpp"
#include "transport/folder.hpp"
#include "transport/router.hpp"

namespace rota {

/// Keeps a scheduler from running where no command can reach it. If its folder is deleted, the
/// process ends. If only its socket is, it begins a new epoch, which makes another.
class FolderWatch {
 public:
  /// `on_tick` is called after each look, which is once a second.
  FolderWatch(Router& router, const Folder& folder, Log log, std::function<void()> on_tick);
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;

 private:
  void look();

  Router& router_;
  const Folder& folder_;
  Log log_;
  std::function<void()> on_tick_;
  Fd locks_;
  Fd ticker_;
  bool lacked_socket_ = false;
};

}  // namespace rota
