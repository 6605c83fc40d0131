#pragma once

#include "os/folder.hpp"
#include "os/process.hpp"

namespace rota::cli {

/// Starts an instance in a new `rotad` process. That process shares this one's stderr until it is
/// ready, so its errors and warnings reach the user directly. It then writes one byte to its
/// descriptor 3, which is `+` if it has a local worker.
class InstanceStarter {
 public:
  enum class Kind {
    detached,     ///< The instance outlives this process.
    private_run,  ///< It stops and removes its folder when this object or this process ends.
  };

  /// `arguments` are those of a `rota start`.
  InstanceStarter(std::vector<std::string> arguments, Kind kind);
  InstanceStarter(const InstanceStarter&) = delete;
  InstanceStarter& operator=(const InstanceStarter&) = delete;
  ~InstanceStarter();

  /// Returns 0 once the instance takes jobs and its local worker, if it has one, has joined. If
  /// `rotad` gives up first, returns its exit status.
  int await_ready(const os::Folder& folder);
  /// Keeps the destructor from waiting for a private instance to end.
  void abandon() { child_->detach(); }

 private:
  Kind kind_;
  os::Fd ready_socket_;  ///< A private instance also takes its closing as the order to stop.
  std::optional<os::Child> child_;
};

}  // namespace rota::cli
