#include "actors/files/workspace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/files.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

/// A disk without this much room is of no use to any task.
constexpr std::size_t least_room_bytes = std::size_t{16} << 10U;
/// A write that has failed for lack of room may leave about this much free.
constexpr std::size_t leftover_room_bytes = std::size_t{256} << 10U;

/// The name includes the host, because other machines may not see a lock on a network file system.
std::string workspace_prefix() { return "rota-worker-" + os::host_name() + "-"; }

bool is_own_folder(const Path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == getuid();
}

Path make_workspace(const Path& workdir) {
  std::error_code ignored;
  fs::create_directories(workdir, ignored);
  for (const auto& abandoned : abandoned_workspaces(workdir)) os::remove_tree(abandoned);
  auto name = (workdir / (workspace_prefix() + "XXXXXX")).string();
  if (mkdtemp(name.data()) == nullptr) {
    const auto why = os::system_error_text();
    throw unusable_workdir(
        fmt::format("cannot make sandboxes in {}: {}", quoted_path(workdir), why));
  }
  return fs::canonical(name);
}

}  // namespace

std::vector<Path> abandoned_workspaces(const Path& workdir) {
  const auto prefix = workspace_prefix();
  std::vector<Path> abandoned;
  std::error_code error;
  for (fs::directory_iterator entry{workdir, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    const auto& path = entry->path();
    const auto name = path.filename().string();
    if (name.starts_with(prefix) && name.size() == prefix.size() + 6 && is_own_folder(path) &&
        access((path / "cache").c_str(), F_OK) == 0 && !os::is_locked(path / "lock"))
      abandoned.push_back(path);
  }
  return abandoned;
}

void make_own_folder(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    throw_file_error("cannot make the folder", path);
  chmod(path.c_str(), (mode & ACCESSPERMS) | S_IRWXU);
}

DiskShortage unusable_workdir(const std::string& why) {
  return {DiskProblem::full, "its worker's --workdir cannot be used: " + why};
}

Workspace::Workspace(const Path& workdir, std::function<void(CacheNews)> on_news)
    : path_(make_workspace(workdir)), cache_(path_ / "cache", std::move(on_news)) {
  try {
    lock_ = os::try_lock(path_ / "lock");
    // Other workers ignore a workspace without this folder, so it is made after the lock is taken.
    make_own_folder(path_ / "cache", 0);
  } catch (const Error& error) {
    os::remove_tree(path_);
    throw unusable_workdir(error.what());
  }
}

Workspace::~Workspace() { os::remove_tree(path_); }

void Workspace::prepare(bool may_hand_back) {
  try {
    repair();
  } catch (const std::exception& error) {
    throw unusable_workdir(error.what());
  }
  int code = try_writing(least_room_bytes);
  if (means_disk_is_full(code)) {
    cache_.clear();
    code = try_writing(least_room_bytes);
  }
  // A lack of descriptors is not the disk's fault, and the transfer will be retried.
  if (code == 0 || code == EMFILE || code == ENFILE) return;
  if (means_disk_is_full(code) && may_hand_back && cache_.has_started_tasks())
    throw disk_is_crowded();
  throw unusable_workdir(fmt::format("cannot write in {}: {}", quoted_path(path_.parent_path()),
                                     std::generic_category().message(code)));
}

bool Workspace::is_nearly_full() const {
  return means_disk_is_full(try_writing(leftover_room_bytes));
}

void Workspace::repair() {
  const std::lock_guard lock{mutex_};
  const auto has = [this](const char* name) { return access((path_ / name).c_str(), F_OK) == 0; };
  if (has("lock") && has("cache")) return;
  fs::create_directories(path_.parent_path());
  mkdir(path_.c_str(), S_IRWXU);
  if (!is_own_folder(path_))
    throw Error("the folder " + quoted_path(path_) + " is gone, and cannot be made again");
  if (!has("lock")) lock_ = os::try_lock(path_ / "lock");
  make_own_folder(path_ / "cache", 0);
  cache_.clear();
}

int Workspace::try_writing(std::size_t bytes) const {
  const auto probe = path_ / fmt::format("probe-{}", syscall(SYS_gettid));
  const auto file = os::try_open(probe, O_WRONLY | O_CREAT | O_TRUNC);
  // A network file system reports a failed write only when a descriptor is closed.
  const bool is_written =
      file && os::write_all(file.get(), std::string(bytes, 'x')) && close(dup(file.get())) == 0;
  const int code = is_written || errno == EBADF ? 0 : errno;
  unlink(probe.c_str());
  return code;
}

}  // namespace rota::actors
