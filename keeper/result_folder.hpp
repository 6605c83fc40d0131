#pragma once

#include <optional>
#include <string>

#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "os/held_folder.hpp"

namespace rota::keeper {

/// Gives each of a keeper's tasks a path for `$ROTA_RESULT`, and collects what the task has written
/// there. All the paths are in one private folder, so a task that writes none costs next to
/// nothing.
class ResultFolder {
 public:
  explicit ResultFolder(Path workdir) : workdir_(std::move(workdir)) {}

  /// Removes the folders that killed keepers have left below `workdir`.
  static void remove_abandoned(const Path& workdir);

  /// Returns a path that no task has had. If the folder cannot be made, only a task that writes
  /// there fails for it.
  const std::string& next_path();
  /// Reads and removes the file at the latest path. Returns null if there is none.
  Shared<ResultFile> take();

 private:
  void make_folder();

  Path workdir_;
  std::optional<os::HeldFolder> folder_;
  std::string folder_path_;
  std::string path_;
  std::uint64_t paths_given_ = 0;
};

}  // namespace rota::keeper
