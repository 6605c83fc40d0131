// These locks keep one user's workers on a machine off each other's GPUs.
//
// Each GPU has a range of bytes, and processes put read locks on those bytes of the root folder.
// Unlike a lock file, that folder is the same whatever `TMPDIR` and `HOME` say, and no cleaner
// deletes it. The kernel drops the locks of a process that dies. A lock on the first byte of the
// range means that the GPU is in use. A lock on a later byte is a place in the line for it.
#pragma once

#include <cstdint>
#include <string>

#include "os/fd.hpp"

namespace rota::keeper {

/// Names a GPU by the first byte of its range.
using GpuLock = std::int64_t;
/// Orders those who wait for a GPU. A lower place is served first.
using PlaceInLine = std::int64_t;

/// Returns a GPU's lock. `device` must name the GPU in the same way in every process. Only workers
/// with the same `scope` exclude each other.
GpuLock gpu_lock_for(const std::string& device, const std::string& scope);
PlaceInLine place_in_line_for_now();

/// Holds the locks of one owner. They never block that owner, and are released with this object.
class GpuLocks {
 public:
  /// Throws `Error` if the root folder cannot be opened.
  GpuLocks();

  /// Returns whether nobody else uses the GPU or has waited longer for it.
  bool is_free(GpuLock gpu, PlaceInLine place) const;
  /// Returns whether somebody else waits for the GPU.
  bool is_awaited(GpuLock gpu) const;
  /// Marks the GPU as in use if it is free.
  bool try_take(GpuLock gpu, PlaceInLine place);
  /// Marks as in use a GPU that this process's worker has taken.
  void share(GpuLock gpu);
  void release(GpuLock gpu);
  void join_line(GpuLock gpu, PlaceInLine place);
  void leave_line(GpuLock gpu);

 private:
  bool is_locked_by_others(std::int64_t start, std::int64_t length) const;
  bool set(short type, std::int64_t start, std::int64_t length);

  os::Fd root_;
};

}  // namespace rota::keeper
