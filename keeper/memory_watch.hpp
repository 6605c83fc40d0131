#pragma once

#include <optional>

#include "core/messages/launching.hpp"
#include "keeper/memory_group.hpp"
#include "keeper/peak_memory.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// Returns the memory of one process that is not a file's cache.
std::int64_t own_resident_bytes_of(pid_t process);

/// Holds a keeper's task to its `--mem`, and measures what the task uses. Where a control group can
/// be made, the kernel stops the task at the limit. With or without a group, the task's processes
/// are sampled from time to time. Each counts with its share of the memory that is not a file's
/// cache.
class MemoryWatch {
 public:
  void begin(const Spawn& spawn);
  /// Begins anew for the next call of an interpreter, which stays in its group.
  void begin_call(std::int64_t limit_bytes);
  /// Returns a descriptor to which the task's first process writes "0" to join its group, or -1.
  int join_descriptor() const { return uses_group_ ? group_.join_descriptor() : -1; }
  /// Handles a process that could not join the group. The first time, the group is made anew. The
  /// second time, the task goes without one, and the worker's log says so.
  void on_join_refused(int error);
  /// A lower limit comes into force at the first sample that finds the task within it.
  void change_limit(std::int64_t bytes);
  /// Returns the time until the next sample. Short tasks are over before the first.
  Duration interval() const { return interval_; }
  /// Measures the processes, which must be all of the task's. Returns whether it is over its limit.
  bool sample(const std::vector<pid_t>& processes);
  void on_process_ended(const rusage& usage) { peak_.add_ended_process(usage); }
  void on_peak(std::int64_t bytes) { peak_.add_peak(bytes); }
  bool was_stopped_by_the_kernel() const;
  std::int64_t peak_bytes() const { return peak_.estimate_bytes(); }
  /// Returns what the last sample has found.
  std::int64_t present_bytes() const { return present_bytes_; }

 private:
  void use_group(const Path& parent);
  void apply_limit(std::int64_t bytes);
  /// Writes the problem, and the description of `errno`, to the worker's log. It does so only once.
  void warn_of_polling(const std::string& problem);

  std::int64_t limit_bytes_ = 0;  ///< A limit of 0 means none.
  std::optional<std::int64_t> lower_limit_bytes_;
  PeakMemory peak_;
  std::int64_t present_bytes_ = 0;
  Duration interval_{};

  MemoryGroup group_;
  bool uses_group_ = false;
  bool was_refused_ = false;
  bool has_warned_ = false;
  std::int64_t kills_before_ = 0;
};

}  // namespace rota::keeper
