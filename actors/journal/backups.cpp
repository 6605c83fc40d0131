#include "actors/journal/backups.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "os/clocks.hpp"

namespace rota::actors {
namespace {

constexpr std::size_t most_backups_at_once = 4;
/// A backup holds up the next commit for about this long.
constexpr Duration copying_turn = std::chrono::milliseconds{4};

}  // namespace

BackupProgress Backups::on_request(const Address& client, const BackUp& request, TimePoint now) {
  drop_all_if_unpinned();
  if (request.step == BackUp::Step::begin) return begin(client, request, now);
  const auto found = backups_.find(client);
  if (found == backups_.end()) return {};
  found->second.expiry = now + longest_silence;
  auto progress = found->second.progress;
  if (request.step == BackUp::Step::end) on_client_gone(client);
  return progress;
}

BackupProgress Backups::begin(const Address& client, const BackUp& request, TimePoint now) {
  on_client_gone(client);
  struct stat facts {};
  if (stat(folder_.path().c_str(), &facts) != 0 || facts.st_ino != request.folder) return {};
  if (backups_.size() >= most_backups_at_once)
    return {BackupProgress::Phase::failed,
            fmt::format("{} other backups are under way", backups_.size())};
  if (lstat(request.file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode))
    return {BackupProgress::Phase::failed, "its scheduler cannot see the file " + request.file};
  // The request may be a repeat, of which an earlier scheduler has done a part.
  if (facts.st_size > 0) return {};
  try {
    backups_.emplace(client,
                     Backup{.expiry = now + longest_silence,
                            .copy = std::make_unique<DatabaseCopy>(database_, request.file)});
  } catch (const Error& error) {
    return {BackupProgress::Phase::failed, error.what()};
  }
  output_.set_pinned(true);
  return {BackupProgress::Phase::copying};
}

void Backups::on_client_gone(const Address& client) {
  backups_.erase(client);
  if (backups_.empty()) output_.set_pinned(false);
}

void Backups::drop_all_if_unpinned() {
  if (!output_.is_pinned()) backups_.clear();
}

TimePoint Backups::advance(TimePoint now, bool is_stalled) {
  drop_all_if_unpinned();
  if (backups_.empty()) return never;
  std::erase_if(backups_, [&](const auto& entry) { return now >= entry.second.expiry; });
  if (backups_.empty()) {
    output_.set_pinned(false);
    return now;  // The next commit gives back the room of what was purged meanwhile.
  }
  auto wake = never;
  for (auto& [client, backup] : backups_) {
    if (backup.copy) copy_some(backup, is_stalled);
    wake = std::min(wake, backup.copy ? now : backup.expiry);
  }
  return wake;
}

void Backups::copy_some(Backup& backup, bool is_stalled) {
  const auto end = os::awake_time() + copying_turn;
  try {
    while (!backup.copy->step()) {
      if (!is_stalled && os::awake_time() >= end) return;
    }
    backup.progress = {BackupProgress::Phase::copied};
  } catch (const Error& error) {
    backup.progress = {BackupProgress::Phase::failed, error.what()};
  }
  backup.copy.reset();
}

}  // namespace rota::actors
