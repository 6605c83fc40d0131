#include "os/files.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <set>
#include <span>
#include <sstream>
#include <vector>

namespace rota::os {

std::optional<std::string> try_read_file(const Path& path) {
  const auto file = try_open(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string content;
  for (;;) {
    const auto count = read_some(file.get(), content, SIZE_MAX);
    if (count < 0) return std::nullopt;
    if (count == 0) return content;
  }
}

std::string last_line_of(const Path& path) {
  constexpr off_t longest = 4096;
  const auto file = try_open(path, O_RDONLY);
  if (!file) return {};
  lseek(file.get(), -longest, SEEK_END);  // This fails on a shorter file, which is then read whole.
  std::string text;
  read_some(file.get(), text, longest);
  text.erase(text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

void write_file(const Path& path, std::string_view content) {
  const auto temporary = path.string() + ".new";
  const auto file = open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC);
  if (!write_all(file.get(), content) || fdatasync(file.get()) != 0 ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    throw_system_error("cannot write " + path.string());
  }
}

void sync_folder(const Path& folder) {
  if (fsync(open_file(folder, O_RDONLY | O_DIRECTORY).get()) != 0 && errno != EINVAL) {
    throw_system_error("cannot write " + folder.string());
  }
}

bool is_deleted(const Fd& file) {
  struct stat facts {};
  return fstat(file.get(), &facts) == 0 && facts.st_nlink == 0;
}

bool leads_to(const Path& path, const Fd& file) {
  struct stat named {};
  struct stat held {};
  return stat(path.c_str(), &named) == 0 && fstat(file.get(), &held) == 0 &&
         named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

std::vector<Path> matching_paths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, globfree};
  if (glob(pattern.c_str(), 0, nullptr, &found) == GLOB_NOSPACE) throw std::bad_alloc{};
  std::vector<Path> paths;
  for (Path path : std::span{found.gl_pathv, found.gl_pathc}) {
    if (!path.has_filename()) path = path.parent_path();
    if (path.filename() != "." && path.filename() != "..") paths.push_back(std::move(path));
  }
  return paths;
}

Path real_path_of(Path path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  std::error_code error;
  // `weakly_canonical` would stop at a link whose target is yet to be made.
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  auto real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

bool is_taken(const Path& path) {
  struct stat facts {};
  return lstat(path.c_str(), &facts) == 0;
}

std::int64_t bytes_below(const Path& folder) {
  namespace fs = std::filesystem;
  constexpr std::int64_t block_bytes = 512;
  std::int64_t bytes = 0;
  std::set<ino_t> linked;
  for (std::vector<Path> unvisited{folder}; !unvisited.empty();) {
    std::error_code error;
    fs::directory_iterator entry{unvisited.back(), error};
    unvisited.pop_back();
    for (; !error && entry != fs::directory_iterator{}; entry.increment(error)) {
      struct stat facts {};
      if (lstat(entry->path().c_str(), &facts) != 0) continue;
      if (S_ISDIR(facts.st_mode)) unvisited.push_back(entry->path());
      if (S_ISREG(facts.st_mode) && (facts.st_nlink == 1 || linked.insert(facts.st_ino).second))
        bytes += std::min(facts.st_size, facts.st_blocks * block_bytes);
    }
  }
  return bytes;
}

void remove_tree(const Path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::remove_all(path, error);
  if (!error || !fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, error);
  for (fs::directory_iterator entry{path, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error))
    remove_tree(entry->path());
  fs::remove(path, error);
}

TemporaryFolder::TemporaryFolder(const Path& prefix) {
  auto name = prefix.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_system_error("cannot make the folder " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::optional<Properties> read_properties(const Path& path) {
  const auto content = try_read_file(path);
  if (!content) return std::nullopt;
  Properties properties;
  std::istringstream lines{*content};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line};
    std::string key;
    std::string value;
    if (words >> key >> value) properties[key] = value;
  }
  return properties;
}

void write_properties(const Path& path, const Properties& properties) {
  std::string content;
  for (const auto& [key, value] : properties) {
    if (!value.empty()) content.append(key).append(" ").append(value).append("\n");
  }
  write_file(path, content);
}

Fd try_lock(const Path& path) {
  auto file = open_file(path, O_RDWR | O_CREAT);
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  if (fcntl(file.get(), F_OFD_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) throw_system_error("cannot lock " + path.string());
  return {};
}

bool is_locked(const Path& path) {
  const auto file = try_open(path, O_RDONLY);
  struct flock lock {
    .l_type = F_RDLCK, .l_whence = SEEK_SET
  };
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace rota::os
