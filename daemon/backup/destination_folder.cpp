#include "daemon/backup/destination_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon::backup {
namespace {

bool are_on_one_disk(const Path& one, const Path& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

/// A full disk would make the instance refuse submissions until the failed copy had been removed.
void refuse_to_fill_own_disk(const Path& place, const os::Folder& instance) {
  constexpr std::int64_t spare_bytes = std::int64_t{16} << 20U;
  if (!are_on_one_disk(place, instance.path())) return;
  const auto needed = os::bytes_below(instance.path()) + spare_bytes;
  const auto available = static_cast<std::int64_t>(std::filesystem::space(place).available);
  if (needed <= available) return;
  throw Error(fmt::format(
      "the backup would fill the instance's own disk, which has {} of space left and would need "
      "{}: free some room, or name a folder on another disk",
      size_text(available), size_text(needed)));
}

/// Returns where the backup will be. It makes the folders above that place.
Path checked_place(const Path& wanted, const os::Folder& instance) {
  if (wanted.empty()) throw InputError("DIR is empty: name a new folder");
  auto place = os::real_path_of(os::Folder{wanted}.path());
  const auto name = printable(place.string());
  if (*place.lexically_relative(canonical(instance.path())).begin() != "..")
    throw InputError(name + " is inside the instance's folder: name a folder outside it");
  if (exists(place)) {
    if (!is_directory(place) || !is_empty(place))
      throw InputError(name + " is not an empty folder: name a new one");
    if (!are_on_one_disk(place, place.parent_path()))
      throw InputError(name + " is a mount point: name a new folder inside it");
  }
  std::error_code error;
  create_directories(place.parent_path(), error);
  if (error) throw Error("cannot make the folder " + name + ": " + error.message());
  refuse_to_fill_own_disk(place.parent_path(), instance);
  return place;
}

}  // namespace

DestinationFolder::DestinationFolder(const Path& wanted, const os::Folder& instance)
    : final_path_(checked_place(wanted, instance)), partial_(final_path_.string() + ".partial-") {}

void DestinationFolder::publish() const {
  const auto folder = partial();
  os::write_properties(folder.backup_mark(), {{"host", os::host_name()}});
  // No instance starts in a folder that has records but no `locks`. This comes last, so that what a
  // killed backup leaves cannot be taken for a whole one.
  create_directory(folder.locks());
  os::sync_folder(folder.path());
  if (std::rename(folder.path().c_str(), final_path_.c_str()) != 0)
    os::throw_system_error("cannot give the backup the name " + printable(final_path_.string()));
  os::sync_folder(final_path_.parent_path());
}

}  // namespace rota::daemon::backup
