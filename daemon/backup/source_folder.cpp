#include "daemon/backup/source_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <set>

#include "os/files.hpp"

namespace rota::daemon::backup {
namespace {

/// An inode's number is given out again, so this adds its time of birth, where that is known.
std::string identity_of_folder(const os::Fd& handle) {
  struct statx facts {};
  if (statx(handle.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &facts) != 0)
    os::throw_system_error("cannot examine a child's folder");
  if ((facts.stx_mask & STATX_BTIME) == 0) facts.stx_btime = {};
  return fmt::format("{} {}.{}", facts.stx_ino, facts.stx_btime.tv_sec, facts.stx_btime.tv_nsec);
}

/// An empty file counts as a missing one, because merely reading a journal makes an empty log.
std::string version_of_file(const Path& file) {
  struct stat facts {};
  if (stat(file.c_str(), &facts) != 0 || facts.st_size == 0) return "none\n";
  return fmt::format("{} {} {}.{}\n", facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                     facts.st_mtim.tv_nsec);
}

std::vector<std::string> names_in_folder(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  errno = error.value();
  if (error && errno != ENOENT) os::throw_system_error("cannot list the children's folders");
  return names;
}

}  // namespace

JobId ChildEntry::job() const { return JobId{std::strtoull(name.c_str(), nullptr, 10)}; }

std::vector<ChildEntry> children_of_copy(const std::vector<ChildEntry>& before,
                                         const std::vector<ChildEntry>& after, JobId next_job) {
  std::map<std::string, const ChildEntry*> earlier;
  for (const auto& child : before) earlier[child.identity] = &child;
  std::vector<ChildEntry> chosen;
  for (const auto& child : after) {
    if (child.job() < next_job) chosen.push_back(child);
  }
  for (const auto& child : after) {
    const auto known = earlier.find(child.identity);
    if (child.job() < next_job || known == earlier.end()) continue;
    const auto& entry = *known->second;
    if (entry.job() < next_job && std::ranges::count(chosen, entry.name, &ChildEntry::name) == 0)
      chosen.push_back(entry);
  }
  return chosen;
}

std::optional<SourceFolder> SourceFolder::open(const Path& path) {
  auto handle = os::try_open(path, O_RDONLY | O_DIRECTORY);
  if (handle) return SourceFolder{std::move(handle)};
  if (errno != ENOENT && errno != ENOTDIR) os::throw_system_error("cannot read " + path.string());
  return std::nullopt;
}

os::Folder SourceFolder::folder() const {
  return os::Folder{fmt::format("/proc/self/fd/{}", handle_.get())};
}

Path SourceFolder::path() const { return read_symlink(folder().path()); }

std::uint64_t SourceFolder::inode() const {
  struct stat facts {};
  fstat(handle_.get(), &facts);
  return facts.st_ino;
}

bool SourceFolder::is_gone() const { return os::is_deleted(handle_); }

std::string SourceFolder::fingerprint() const {
  const auto journal = folder().journal();
  // A scheduler's claim changes with each start, however coarse the file system's times are.
  return version_of_file(journal) + version_of_file(journal.string() + "-wal") +
         folder().owner().value_or(os::Folder::Owner{}).claim;
}

std::vector<ChildEntry> SourceFolder::list_children() const {
  const auto parent = folder().children();
  std::map<std::string, ChildEntry> by_identity;
  std::set<std::string> seen;
  // A listing can miss a folder that is renamed under it, so the folder is listed until it shows no
  // new name. Each round reads only the new names, so it is soon quicker than children come.
  for (bool has_new_name = true; std::exchange(has_new_name, false);) {
    for (const auto& name : names_in_folder(parent)) {
      if (!seen.insert(name).second) continue;
      has_new_name = true;
      const auto child = open(parent / name);
      if (!child) continue;
      ChildEntry entry{.name = name,
                       .identity = identity_of_folder(child->handle_),
                       .child_file = os::try_read_file(child->folder().child_info())};
      by_identity[entry.identity] = entry;
    }
  }
  std::vector<ChildEntry> children;
  children.reserve(by_identity.size());
  for (auto& [identity, child] : by_identity) children.push_back(std::move(child));
  return children;
}

std::optional<SourceFolder> SourceFolder::open_child(const ChildEntry& child) const {
  const auto parent = folder().children();
  for (auto name = child.name;;) {
    auto found = open(parent / name);
    if (found && identity_of_folder(found->handle_) == child.identity) return found;
    const auto all = list_children();
    const auto renamed = std::ranges::find(all, child.identity, &ChildEntry::identity);
    if (renamed == all.end()) return open(parent / child.name);
    name = renamed->name;
  }
}

}  // namespace rota::daemon::backup
