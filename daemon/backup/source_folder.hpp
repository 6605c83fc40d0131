#pragma once

#include <optional>
#include <vector>

#include "os/folder.hpp"

namespace rota::daemon::backup {

/// Describes one entry of an instance's folder `children`, as it was at one moment.
struct ChildEntry {
  std::string name;
  /// This tells the folder from any other, whatever it is renamed to.
  std::string identity;
  std::optional<std::string> child_file;  ///< This is the content of its file `child`.

  /// Returns the job with which the name begins.
  JobId job() const;
};

/// Chooses the children that belong with a copy of their parent's journal. The lists are from just
/// before and just after that copy was made, and `next_job` is the first id that it does not have.
///
/// A folder of a later job is left out, because the restored instance gives that id to another job.
/// If such a job has only resumed an earlier child's queue, the folder keeps its earlier name.
std::vector<ChildEntry> children_of_copy(const std::vector<ChildEntry>& before,
                                         const std::vector<ChildEntry>& after, JobId next_job);

/// An instance's folder that is being backed up. It is held open, so it can be read while it or a
/// folder above it is renamed.
class SourceFolder {
 public:
  /// Returns nothing if there is no such folder.
  static std::optional<SourceFolder> open(const Path& path);

  /// Returns the folder under a path that leads to it for as long as this object lives.
  os::Folder folder() const;
  /// Returns its present path.
  Path path() const;
  std::uint64_t inode() const;
  /// Says whether it has been removed, as a purge removes a child's.
  bool is_gone() const;
  /// Returns a text that differs once anybody has written the journal, or a scheduler has started.
  std::string fingerprint() const;

  std::vector<ChildEntry> list_children() const;
  /// Opens the child's folder under whatever name it has now, or else one that has replaced it.
  std::optional<SourceFolder> open_child(const ChildEntry& child) const;

 private:
  explicit SourceFolder(os::Fd handle) : handle_(std::move(handle)) {}

  os::Fd handle_;
};

}  // namespace rota::daemon::backup
