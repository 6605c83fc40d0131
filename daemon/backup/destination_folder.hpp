#pragma once

#include "os/files.hpp"
#include "os/folder.hpp"

namespace rota::daemon::backup {

/// The folder in which a backup is written. It lies beside the folder that the user has named, and
/// takes that name only when it is whole and durable. Otherwise it is removed when this object
/// ends.
class DestinationFolder {
 public:
  /// Throws `InputError` unless `wanted` is new or empty, and lies outside the instance's folder.
  /// Throws `Error` if the copy would fill the instance's own disk.
  DestinationFolder(const Path& wanted, const os::Folder& instance);

  os::Folder partial() const { return os::Folder{partial_.path()}; }
  const Path& final_path() const { return final_path_; }
  /// Marks the folder as a backup, and gives it its name. All that is in it must be durable.
  void publish() const;

 private:
  Path final_path_;
  os::TemporaryFolder partial_;
};

}  // namespace rota::daemon::backup
