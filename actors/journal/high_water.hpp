// SQLite silently takes a damaged log to end at the damage. So Rota notes in a separate file how
// far the journal has come, and compares the two at each start.
#pragma once

#include <optional>
#include <string>

#include "os/folder.hpp"

namespace rota::actors {

/// How far a journal has come.
struct HighWater {
  JobId next_job{1};
  std::uint64_t commits = 0;
  std::uint64_t epoch = 0;
};

/// Describes what a journal that has come to `found` lacks of what was `acknowledged`, if anything.
std::optional<std::string> describe_loss(const HighWater& found, const HighWater& acknowledged);

/// The file `locks/next-job`, which holds the high-water mark.
///
/// Invariant: the file is never ahead of the journal. It is not synced, since a file that is behind
/// raises no false alarm.
class HighWaterFile {
 public:
  explicit HighWaterFile(const os::Folder& folder) : path_(folder.locks() / "next-job") {}

  /// Returns the mark of an empty journal if the file is missing or damaged.
  HighWater read() const;
  /// Call this only after the commit. It takes one system call.
  void write(const HighWater& reached);

 private:
  Path path_;
  os::Fd file_;
};

}  // namespace rota::actors
