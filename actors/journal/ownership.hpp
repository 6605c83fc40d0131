#pragma once

#include "actors/log.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// This scheduler's claim to its folder, which is written in the file `instance`.
///
/// On some network file systems a lock is seen only on its own host, so `--take-over` can succeed
/// beside a scheduler that still runs. The new scheduler writes its claim before it reads the
/// journal, and the old one reads the claim after each commit. So the new scheduler finds every
/// commit that the old one has acknowledged.
class Ownership {
 public:
  Ownership(const os::Folder& folder, Log log);

  /// Claims the folder, and puts its files out of the reach of the previous owner's writes.
  void take_over(os::Folder::Owner previous);
  /// Writes the file `instance`, with this process as the owner.
  void record(os::Folder::Owner owner);
  /// Ends the process at once if another scheduler has claimed the folder since `record`. Any
  /// thread may call it.
  void exit_if_lost() const;

 private:
  const os::Folder& folder_;
  Log log_;
  std::string claim_;
  bool is_recorded_ = false;
};

}  // namespace rota::actors
