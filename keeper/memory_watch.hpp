#pragma once

#include <optional>

#include "core/messages/launching.hpp"
#include "keeper/peak_memory.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// The control group, inside `parent`, of the keeper with that process id.
Path keepers_group(const Path& parent, pid_t keeper);

/// Returns false, with `errno` set, if the kernel refuses the text.
bool write_to_cgroup(const Path& file, std::string_view text);

/// With the groups that a child's keepers have made in it.
void remove_control_group(const Path& group);

/// Holds a keeper's task to its `--mem`, and measures what it uses. Where a control group can be
/// made, the kernel stops the task at the limit. With or without one, its processes are looked at
/// every so often, and count by their share of memory that is not a file's cache.
class MemoryWatch {
 public:
  MemoryWatch() = default;
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;
  ~MemoryWatch() { remove_group(); }

  void begin(const Spawn& spawn);
  /// A descriptor to which the task's first process writes "0" to join its group, or -1.
  int entrance() const { return in_use_ ? entrance_.get() : -1; }
  /// The process could not join. The first time, the group is made anew. The second time, the task
  /// goes without one, and the worker's log says so.
  void on_entry_refused(int error);
  /// A lower limit comes into force at the first look that finds the task within it.
  void change_limit(std::int64_t bytes);
  /// How long until the next look. Short tasks are over before the first.
  Duration interval() const { return interval_; }
  /// Returns whether those processes, which are all of the task's, are over its limit.
  bool look(const std::vector<pid_t>& processes);
  void on_process_ended(const rusage& usage) { peak_.add_ended_process(usage); }
  bool was_stopped_by_the_kernel() const;
  std::int64_t peak_bytes() const { return peak_.estimate_bytes(); }

 private:
  void use_group(const Path& parent);
  bool prepare_group(const Path& parent);
  std::int64_t kernel_limit_bytes() const;
  bool limit_group(std::int64_t bytes);
  void put_in_force(std::int64_t bytes);
  void remove_group();
  /// `errno` says why.
  void warn_of_polling(const std::string& problem);
  std::int64_t kills() const;

  std::int64_t limit_bytes_ = 0;  ///< 0 for none.
  std::optional<std::int64_t> lower_limit_bytes_;
  PeakMemory peak_;
  Duration interval_{};
  bool is_a_child_ = false;
  int looks_over_ = 0;  ///< How many in a row have found it over its limit.

  // A group costs the kernel much, so the next task has the same one.
  std::optional<Path> group_;
  os::Fd entrance_;
  bool is_version_2_ = false;
  bool in_use_ = false;
  bool was_refused_ = false;
  bool has_warned_ = false;
  std::int64_t group_limit_bytes_ = 0;
  std::int64_t kills_before_ = 0;
};

}  // namespace rota::keeper
