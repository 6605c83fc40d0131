// Whole files, folders, paths and locks.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace rota::os {

/// Returns nothing if the file cannot be read, and then `errno` says why.
std::optional<std::string> try_read_file(const Path& path);
/// Returns the last line that is not empty, or an empty text if the file cannot be read.
std::string last_line_of(const Path& path);
/// Replaces the file durably and atomically. Only its owner can read the new file.
void write_file(const Path& path, std::string_view content);
void sync_folder(const Path& folder);
bool is_deleted(const Fd& file);
/// Says whether the path leads to that open file or folder.
bool leads_to(const Path& path, const Fd& file);

/// Returns the paths that match a pattern of glob(3), in order, without `.` and `..`.
std::vector<Path> matching_paths(const std::string& pattern);
/// Returns where a file that is written to that path will be. It follows links, even dangling ones.
Path real_path_of(Path path);
/// Says whether anything has that name, even a dangling link.
bool is_taken(const Path& path);

/// Returns the room that the files below the folder take. It follows no links, and a file that
/// vanishes meanwhile counts as 0.
std::int64_t bytes_below(const Path& folder);
/// Removes the path and all below it, even through read-only folders. What it cannot remove stays.
void remove_tree(const Path& path);

/// Makes a new folder, and removes it when the object ends.
class TemporaryFolder {
 public:
  /// The folder's path is `prefix`, followed by some random letters.
  explicit TemporaryFolder(const Path& prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

/// The content of a small file of `key value` lines.
using Properties = std::map<std::string, std::string, std::less<>>;
std::optional<Properties> read_properties(const Path& path);
void write_properties(const Path& path, const Properties& properties);

/// Locks the file until the result is closed or this process ends. The result is empty if somebody
/// else holds the lock.
Fd try_lock(const Path& path);
/// Looks without taking the lock, so it never makes a `try_lock` fail.
bool is_locked(const Path& path);

}  // namespace rota::os
