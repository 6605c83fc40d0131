#include "os/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::os {

namespace fs = std::filesystem;

constexpr std::uintmax_t reserve_bytes = std::uintmax_t{2} << 20U;
constexpr std::uintmax_t reserve_step_bytes = reserve_bytes / 16;

Folder::Folder(const Path& path) : path_(fs::absolute(path).lexically_normal()) {
  if (!path_.has_filename()) path_ = path_.parent_path();
}

Path Folder::home() {
  if (const auto state = environment_variable("XDG_STATE_HOME")) return Path{*state} / "rota";
  if (const auto home = environment_variable("HOME")) return Path{*home} / ".local/state/rota";
  throw InputError("neither XDG_STATE_HOME nor HOME is set: name the instance with --dir");
}

Path Folder::default_path() {
  const auto allocation = environment_variable("SLURM_JOB_ID");
  return home() / (allocation ? "slurm-" + *allocation : host_name());
}

Path Folder::worker_lock(WorkerId worker) const {
  return path_ / "locks" / ("worker-" + std::to_string(process_of(worker)));
}

void Folder::prepare() const {
  std::error_code error;
  if (!fs::exists(locks(), error)) {
    for (const auto& entry :
         {journal(), output(), log(), keys(), access(), settings(), path_ / "instance", socket()}) {
      if (!fs::exists(entry, error)) continue;
      throw Error(entry.string() +
                  " is not Rota's, and would be overwritten: give --dir a folder of its own");
    }
  }
  fs::create_directories(path_, error);
  if (error) throw Error("cannot make the folder " + path_.string() + ": " + error.message());
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) throw_system_error("cannot use " + path_.string());
  if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX) != 0) {
    throw Error(path_.string() + " is shared or another user's: give --dir a folder of your own");
  }
  if (chmod(path_.c_str(), S_IRWXU) != 0) throw_system_error("cannot protect " + path_.string());
  fs::create_directories(locks());
}

std::uintmax_t Folder::free_bytes() const {
  std::error_code error;
  const auto space = fs::space(path_, error);
  return error ? 0 : space.available;
}

// The free space of a disk says nothing of a quota, so only a write can tell.
bool Folder::can_write(std::size_t bytes) const {
  const auto path = locks() / "probe";
  const auto file = try_open(path, O_WRONLY | O_CREAT | O_TRUNC);
  const bool is_written =
      file && write_all(file.get(), std::string(bytes, 'x')) && fdatasync(file.get()) == 0;
  const bool is_full = !is_written && (errno == ENOSPC || errno == EDQUOT);
  unlink(path.c_str());
  return !is_full;
}

void Folder::make_reserve() const {
  // The reserve must not take back room that it has just given, so it needs more than its own size.
  constexpr auto needed_bytes = 3 * reserve_bytes;
  std::error_code missing;
  const auto size = fs::file_size(reserve(), missing);
  if (size == reserve_bytes || free_bytes() < needed_bytes) return;
  const auto file = try_open(reserve(), O_WRONLY | O_CREAT);
  if (!file) return;
  const auto asked_bytes = static_cast<off_t>(missing ? reserve_bytes : needed_bytes);
  const bool has_room = posix_fallocate(file.get(), 0, asked_bytes) == 0;
  const auto kept_bytes = missing ? 0 : std::min(size, reserve_bytes);
  std::ignore = ftruncate(file.get(), static_cast<off_t>(has_room ? reserve_bytes : kept_bytes));
}

void Folder::drop_reserve() const { fs::remove(reserve()); }

// The reserve is freed in steps, because whatever filled the disk may take the room at once.
void Folder::use_reserve() const {
  std::error_code missing;
  const auto size = fs::file_size(reserve(), missing);
  if (!missing) fs::resize_file(reserve(), size - std::min(size, reserve_step_bytes), missing);
}

void Folder::make_room() const {
  std::error_code missing;
  if (fs::exists(reserve(), missing) && !can_write(reserve_step_bytes / 4)) use_reserve();
}

std::optional<Folder::Owner> Folder::owner() const {
  auto properties = read_properties(path_ / "instance");
  if (!properties || !properties->contains("host")) return std::nullopt;
  auto& values = *properties;
  return Owner{.host = values["host"],
               .pid = static_cast<int>(std::strtol(values["pid"].c_str(), nullptr, 10)),
               .listen = values["listen"],
               .stopped = values["state"] == "stopped",
               .epoch = std::strtoull(values["epoch"].c_str(), nullptr, 10),
               .metrics = values["metrics"],
               .claim = values["claim"],
               .has_kept_workers = values["workers"] == "kept"};
}

void Folder::set_owner(const Owner& owner) const {
  make_room();
  write_properties(path_ / "instance", {{"host", owner.host},
                                        {"pid", std::to_string(owner.pid)},
                                        {"epoch", std::to_string(owner.epoch)},
                                        {"listen", owner.listen},
                                        {"metrics", owner.metrics},
                                        {"claim", owner.claim},
                                        {"workers", owner.has_kept_workers ? "kept" : ""},
                                        {"state", owner.stopped ? "stopped" : "started"}});
}

std::optional<std::string> Folder::other_host() const {
  const auto known = owner();
  return known && known->host != host_name() ? std::optional{known->host} : std::nullopt;
}

bool Folder::is_running() const { return is_locked(scheduler_lock()); }

std::optional<int> Folder::own_worker() const {
  if (!is_locked(own_worker_lock())) return std::nullopt;
  const auto pid = std::strtol(try_read_file(own_worker_lock()).value_or("").c_str(), nullptr, 10);
  return pid > 0 ? std::optional{static_cast<int>(pid)} : std::nullopt;
}

void Folder::end_own_worker(Duration patience) const {
  const auto is_gone = [&] { return !is_locked(own_worker_lock()); };
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (wait_until(is_gone, patience)) return;
    if (const auto pid = own_worker()) kill(*pid, signal);
    patience = std::chrono::seconds{20};
  }
  wait_until(is_gone, patience);
}

std::string Folder::endpoint() const {
  const auto direct = socket().string();
  if (direct.size() < sizeof sockaddr_un{}.sun_path) return "ipc://" + direct;
  // A socket's path must be short, but any folder has a short path through a descriptor.
  if (!handle_) handle_ = open_file(path_, O_PATH | O_DIRECTORY);
  if (!leads_to(path_, handle_)) {
    // The folder has been made anew. The descriptor keeps its number, since a socket may be trying
    // to connect through it.
    if (const auto fresh = try_open(path_, O_PATH | O_DIRECTORY))
      dup3(fresh.get(), handle_.get(), O_CLOEXEC);
  }
  return "ipc:///proc/self/fd/" + std::to_string(handle_.get()) + "/socket";
}

}  // namespace rota::os
