#pragma once

#include <map>

#include "actors/journal/database_copy.hpp"
#include "actors/journal/output_store.hpp"
#include "core/messages/backing_up.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// The scheduler's side of the backups that are under way. For each, it copies the journal between
/// commits, and pins the output until the client has copied that.
///
/// Invariant: a backup that is reported as `copied` has had the output pinned since it began.
class Backups {
 public:
  /// A backup is forgotten once its client has been silent for this long.
  static constexpr Duration longest_silence = std::chrono::minutes{10};

  Backups(const os::Folder& folder, Database& database, OutputStore& output)
      : folder_(folder), database_(database), output_(output) {}

  BackupProgress on_request(const Address& client, const BackUp& request, TimePoint now);
  void on_client_gone(const Address& client);
  /// Copies for a few milliseconds. A stalled journal is copied to its end, since each failed
  /// commit would begin the copy anew. Call this between transactions. Returns when it must be
  /// called again.
  TimePoint advance(TimePoint now, bool is_stalled);

 private:
  struct Backup {
    TimePoint expiry{};
    BackupProgress progress{BackupProgress::Phase::copying};
    std::unique_ptr<DatabaseCopy> copy;  ///< This is set while the journal is being copied.
  };

  BackupProgress begin(const Address& client, const BackUp& request, TimePoint now);
  static void copy_some(Backup& backup, bool is_stalled);
  /// Forgets every backup if the output has been unpinned to make room on a full disk.
  void drop_all_if_unpinned();

  const os::Folder& folder_;
  Database& database_;
  OutputStore& output_;
  std::map<Address, Backup> backups_;
};

}  // namespace rota::actors
