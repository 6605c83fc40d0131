#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/model/fields.hpp"
#include "keeper/gpu_locks.hpp"

namespace rota::actors {

struct GpuDevice {
  std::string name;
  keeper::GpuLock lock = 0;
};

/// Binds GPU slots to devices. The scheduler grants *slots*, each named after one of the worker's
/// GPUs. While tasks use a slot, it is bound to the device of the same name, or to another device
/// if that one is taken.
/// Invariants: no two slots share a device, and this worker has locked each device
/// that is bound.
class GpuBindings {
 public:
  using Slots = std::vector<std::string>;

  explicit GpuBindings(std::vector<GpuDevice> devices) : devices_(std::move(devices)) {}

  /// Adds a user to all of the slots. It changes nothing, and returns false, if too few devices are
  /// free for that place in the line.
  bool bind(const Slots& slots, keeper::PlaceInLine place);
  void unbind(const Slots& slots);
  bool are_bound(const Slots& slots) const;
  std::vector<GpuDevice> devices_of(const Slots& slots) const;

  /// Takes that place in the line for every device. Without a place, it leaves the lines.
  void wait_in_line(std::optional<keeper::PlaceInLine> place);
  /// Returns whether another worker waits for a device that is bound here.
  bool is_awaited() const;

 private:
  struct Binding {
    GpuDevice device;
    std::size_t users = 0;
  };

  std::vector<GpuDevice> free_devices(keeper::PlaceInLine place) const;
  bool lock_all(const std::map<std::string, Binding>& chosen, keeper::PlaceInLine place);

  std::vector<GpuDevice> devices_;
  keeper::GpuLocks locks_;
  std::map<std::string, Binding> bound_;  ///< The key is the slot.
  std::optional<keeper::PlaceInLine> place_in_line_;
};

}  // namespace rota::actors
