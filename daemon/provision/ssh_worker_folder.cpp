#include "daemon/provision/ssh_worker_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon::ssh {
namespace {

/// The lock is an `flock` of the folder itself, which also keeps systemd from clearing the folder
/// away as an old temporary one. On failure the result is empty, and `errno` says why.
os::Fd lock_whole_folder(const os::Fd& folder) {
  os::Fd lock{openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) != 0) lock.close();
  return lock;
}

}  // namespace

WorkerFolder::WorkerFolder(const std::string& tag) {
  if (tag.empty() || tag.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw InputError(in_quotes(tag) + " is not a worker's tag");
  path_ = std::filesystem::absolute(os::environment_variable("TMPDIR").value_or("/tmp")) /
          fmt::format("rota-ssh-{}-{}", geteuid(), tag);
  if (mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    os::throw_system_error("cannot make the folder " + path_.string());
  handle_ = os::open_file(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat facts {};
  if (fstat(handle_.get(), &facts) != 0 || facts.st_uid != geteuid() ||
      (facts.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    throw Error(path_.string() + " is open to other users, or is another user's: remove it");
}

WorkerFolder::~WorkerFolder() {
  const auto lock = lock_whole_folder(handle_);
  std::error_code ignored;
  if (lock && os::leads_to(path_, handle_)) remove_all(path_, ignored);
}

bool WorkerFolder::has_worker() const { return os::leads_to(path_, handle_) && !try_lock(); }

os::Fd WorkerFolder::try_lock() const {
  auto lock = lock_whole_folder(handle_);
  if (!lock && errno != EWOULDBLOCK) os::throw_system_error("cannot lock " + path_.string());
  return lock;
}

os::Fd WorkerFolder::open_pipe(const char* name) const {
  if (mkfifoat(handle_.get(), name, S_IRUSR | S_IWUSR) != 0 && errno != EEXIST)
    os::throw_system_error("cannot make " + (path_ / name).string());
  return os::open_file(path_ / name, O_RDWR | O_NONBLOCK);
}

}  // namespace rota::daemon::ssh
