#pragma once

#include <map>
#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace rota::os {

/// Nothing if it cannot be read, and `errno` says why.
std::optional<std::string> try_read_file(const Path& path);
/// Replaces the file durably and at once. Only its owner can read it.
void write_file(const Path& path, std::string_view content);
void sync_folder(const Path& folder);
bool is_deleted(const Fd& file);
/// Whether the path leads to that open file or folder.
bool leads_to(const Path& path, const Fd& file);

/// The paths that match a pattern of glob(3), in order, without `.` and `..`.
std::vector<Path> matching_paths(const std::string& pattern);
/// Where a file that is written to that path will be: links are followed, even to nothing.
Path real_path_of(Path path);
/// Whether anything has that name, even a link to nothing.
bool is_taken(const Path& path);

/// The room that the files below it take, without following links. What vanishes meanwhile is 0.
std::int64_t bytes_below(const Path& folder);
/// Also through folders that may not be written. What cannot be removed stays.
void remove_tree(const Path& path);

/// A small file of `key value` lines.
using Properties = std::map<std::string, std::string, std::less<>>;
std::optional<Properties> read_properties(const Path& path);
void write_properties(const Path& path, const Properties& properties);

/// Locks the file for as long as the result lives, or this process does. Empty if another holds it.
Fd try_lock(const Path& path);
/// Asks without taking the lock, so that it never makes a `try_lock` fail.
bool is_locked(const Path& path);

}  // namespace rota::os
