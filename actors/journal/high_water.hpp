// SQLite takes a damaged log to end at the damage, without a word. So Rota notes outside the
// journal how far that has come, and compares the two at each start.
#pragma once

#include <optional>
#include <string>

#include "os/folder.hpp"

namespace rota::actors {

struct HighWater {
  JobId next_job{1};
  std::uint64_t commits = 0;
  std::uint64_t epoch = 0;
};

/// What a journal that has come to `found` lacks of that which was `acknowledged`, if anything.
std::optional<std::string> describe_loss(const HighWater& found, const HighWater& acknowledged);

/// Invariant: the file is never ahead of the journal. It is not synced, since a file that is behind
/// raises no false alarm.
class HighWaterFile {
 public:
  explicit HighWaterFile(const os::Folder& folder) : path_(folder.locks() / "next-job") {}

  /// That of an empty journal, if the file is missing or damaged.
  HighWater read() const;
  /// Call it only after the commit. It takes one system call.
  void write(const HighWater& reached);

 private:
  Path path_;
  os::Fd file_;
};

}  // namespace rota::actors
