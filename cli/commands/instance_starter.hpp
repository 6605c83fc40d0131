#pragma once

#include "os/folder.hpp"
#include "os/process.hpp"

namespace rota::cli {

/// An instance that this process starts. `rotad` shares its stderr until it is ready, so errors and
/// warnings reach the user directly; it then writes a byte to descriptor 3, which is `+` if it has
/// a local worker.
class Daemon {
 public:
  enum class Kind {
    detached,
    private_run,  ///< It stops, and removes its folder, when this object or this process ends.
  };

  /// `arguments` are those of a `rota start`.
  Daemon(std::vector<std::string> arguments, Kind kind);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// Returns 0 once the instance, and its worker if it has one, take jobs; or the status with which
  /// it gave up.
  int await_ready(const os::Folder& folder);
  /// Does not wait for a private instance to end.
  void abandon() { child_->detach(); }

 private:
  Kind kind_;
  os::Fd line_;
  std::optional<os::Child> child_;
};

}  // namespace rota::cli
