#pragma once

#include "os/process.hpp"
#include "transport/folder.hpp"

namespace rota {

/// The worker that `rota start` brings: a new process, or the one that outlived the last scheduler.
/// It outlives this object.
class OwnWorker {
 public:
  /// With `tied`, the worker exits when this process does, however that comes about.
  OwnWorker(const Folder& folder, const std::vector<std::string>& options, bool tied);
  OwnWorker(const OwnWorker&) = delete;
  OwnWorker& operator=(const OwnWorker&) = delete;
  ~OwnWorker();

  bool is_adopted() const { return !child_; }
  /// Reaps it, too.
  bool has_ended();

 private:
  std::optional<Child> child_;
  Fd lifeline_;
};

}  // namespace rota
