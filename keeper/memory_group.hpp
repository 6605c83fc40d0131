#pragma once

#include <optional>

#include "os/fd.hpp"

namespace rota::keeper {

/// Returns the path of the control group, inside `parent`, of the keeper with that process id.
Path keepers_group(const Path& parent, pid_t keeper);

/// Returns false, with `errno` set, if the kernel refuses the text.
bool write_to_cgroup(const Path& file, std::string_view text);

/// Removes the group, and the groups that a child's keepers have made in it.
void remove_control_group(const Path& group);

/// Returns the number after `key`, which begins a line in the text of one of the kernel's files.
std::optional<std::int64_t> number_after(const std::string& text, const std::string& key);

/// Owns the control group in which a keeper runs a task with a memory limit, in cgroup v1 or v2.
/// Making a group is costly, so the next task reuses it.
class MemoryGroup {
 public:
  MemoryGroup() = default;
  MemoryGroup(const MemoryGroup&) = delete;
  MemoryGroup& operator=(const MemoryGroup&) = delete;
  ~MemoryGroup() { remove(); }

  /// Provides a group with that limit inside `parent`. The present group is reused unless earlier
  /// tasks have left more than `most_leftover_bytes` charged to it. Returns false, with `errno`
  /// set, if the kernel refuses.
  bool prepare(const Path& parent, std::int64_t limit_bytes, std::int64_t most_leftover_bytes);
  /// A limit of 0 means none.
  bool set_limit(std::int64_t bytes);
  void remove();

  /// The path is empty while there is no group.
  const Path& path() const { return path_; }
  /// Returns a descriptor to which a process writes "0" to join the group.
  int join_descriptor() const { return files_.members.get(); }
  /// Returns how often the kernel has killed in this group for lack of memory.
  std::int64_t kills() const;

 private:
  /// These stay open, because each short task needs most of them.
  struct Files {
    os::Fd members;
    os::Fd limit;
    os::Fd limit_with_swap;  ///< Only cgroup v1 has this, and only if it counts swap.
    os::Fd usage;
    os::Fd events;
  };

  Path path_;
  Files files_;
  std::int64_t limit_bytes_ = 0;
};

}  // namespace rota::keeper
