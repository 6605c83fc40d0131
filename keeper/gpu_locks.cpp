#include "keeper/gpu_locks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "os/system.hpp"

namespace rota::keeper {
namespace {

/// This gives places for 13 years without a reboot. After that, all who wait are equal.
constexpr std::int64_t bytes_per_gpu = std::int64_t{1} << 32U;
constexpr Duration place_interval = std::chrono::milliseconds{100};
constexpr std::size_t gpu_ranges = std::size_t{1} << 30U;

}  // namespace

GpuLock gpu_lock_for(const std::string& device, const std::string& scope) {
  const auto hash = std::hash<std::string>{}(std::to_string(getuid()) + "/" + scope + "/" + device);
  return static_cast<std::int64_t>(hash % gpu_ranges) * bytes_per_gpu;
}

PlaceInLine place_in_line_for_now() {
  return std::min<PlaceInLine>(1 + os::awake_time() / place_interval, bytes_per_gpu - 1);
}

GpuLocks::GpuLocks() : root_(os::open_file("/", O_RDONLY | O_DIRECTORY)) {}

bool GpuLocks::is_free(GpuLock gpu, PlaceInLine place) const {
  return !is_locked_by_others(gpu, place);
}

bool GpuLocks::is_awaited(GpuLock gpu) const {
  return is_locked_by_others(gpu + 1, bytes_per_gpu - 1);
}

bool GpuLocks::try_take(GpuLock gpu, PlaceInLine place) {
  // Read locks do not exclude each other. But if two owners each lock and then look, at least one
  // of them sees the other.
  if (set(F_RDLCK, gpu, 1) && is_free(gpu, place)) return true;
  release(gpu);
  return false;
}

void GpuLocks::share(GpuLock gpu) { set(F_RDLCK, gpu, 1); }

void GpuLocks::release(GpuLock gpu) { set(F_UNLCK, gpu, 1); }

void GpuLocks::join_line(GpuLock gpu, PlaceInLine place) { set(F_RDLCK, gpu + place, 1); }

void GpuLocks::leave_line(GpuLock gpu) { set(F_UNLCK, gpu + 1, bytes_per_gpu - 1); }

bool GpuLocks::is_locked_by_others(std::int64_t start, std::int64_t length) const {
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  return fcntl(root_.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool GpuLocks::set(short type, std::int64_t start, std::int64_t length) {
  struct flock range {
    .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  return fcntl(root_.get(), F_OFD_SETLK, &range) == 0;
}

}  // namespace rota::keeper
