#include "actors/journal/ownership.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "actors/journal/packs.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

/// Replaces the file by a copy, so that a process which has it open writes only to the old one.
/// Returns false if the disk has no room.
bool replace_by_a_copy(const Path& file) {
  const Path copy = file.string() + ".new";
  std::error_code error;
  if (!exists(file, error)) return true;
  copy_file(file, copy, std::filesystem::copy_options::overwrite_existing, error);
  const bool is_replaced = !error && fdatasync(os::try_open(copy, O_RDWR).get()) == 0 &&
                           ::rename(copy.c_str(), file.c_str()) == 0;
  if (!is_replaced) remove(copy, error);
  return is_replaced;
}

}  // namespace

Ownership::Ownership(const os::Folder& folder, Log log)
    : folder_(folder), log_(std::move(log)), claim_(fmt::format("{:x}", os::random_id())) {}

void Ownership::take_over(os::Folder::Owner previous) {
  if (previous.host != os::host_name()) previous.listen = previous.metrics = "";
  record(std::move(previous));
  // The previous owner may be in the middle of a commit, which it will never acknowledge. The main
  // file goes first, because the log holds all that a checkpoint is writing to it meanwhile.
  if (!replace_by_a_copy(folder_.journal()) ||
      !replace_by_a_copy(folder_.journal().string() + "-wal"))
    log_("cannot copy the journal, so a commit that its last owner has under way could harm it");
  Packs{folder_.output()}.begin_new_pack();
  os::sync_folder(folder_.path());
}

void Ownership::record(os::Folder::Owner owner) {
  exit_if_lost();
  owner.host = os::host_name();
  owner.pid = getpid();
  owner.claim = claim_;
  folder_.set_owner(owner);
  is_recorded_ = true;
}

void Ownership::exit_if_lost() const {
  const auto owner = is_recorded_ ? folder_.owner() : std::nullopt;
  if (!owner || (owner->claim == claim_ && owner->pid == getpid())) return;
  log_(fmt::format("the folder has been taken over by process {} on {}; stopping", owner->pid,
                   owner->host));
  std::_Exit(1);  // An orderly stop would write in the other scheduler's files.
}

}  // namespace rota::actors
