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
  ROTA_FIELDS(name, lock)
};

/// Where a worker finds its GPUs. If both members are empty, it has none, or only declared ones.
struct GpuSupply {
  std::vector<GpuDevice> detected;
  /// For a child's worker: the file in which its parent lists the devices that it holds for it.
  Path parents_list;
};

/// The scheduler grants *slots*, each named after one of the worker's GPUs. This class binds a slot
/// to a device for as long as tasks use it: to its namesake, or if that is taken, to another.
/// Invariants: no two slots share a device, and this worker or its parent has locked each bound
/// one.
class GpuBindings {
 public:
  using Slots = std::vector<std::string>;

  explicit GpuBindings(GpuSupply supply) : supply_(std::move(supply)) {}

  /// Adds a user to all of the slots, or to none if too few devices are free for that ticket.
  bool bind(const Slots& slots, keeper::GpuTicket ticket);
  void unbind(const Slots& slots);
  bool are_bound(const Slots& slots) const;
  std::vector<GpuDevice> devices_of(const Slots& slots) const;

  /// Takes that place in the line for every device, or with no ticket, leaves the line.
  void wait_in_line(std::optional<keeper::GpuTicket> ticket);
  /// Whether another worker waits for a device that is bound here.
  bool is_awaited() const;

 private:
  struct Binding {
    GpuDevice device;
    std::size_t users = 0;
  };

  bool is_for_child() const { return !supply_.parents_list.empty(); }
  std::vector<GpuDevice> free_devices(keeper::GpuTicket ticket) const;
  bool lock_all(const std::map<std::string, Binding>& chosen, keeper::GpuTicket ticket);

  GpuSupply supply_;
  keeper::GpuLocks locks_;
  std::map<std::string, Binding> bound_;  ///< By slot.
  std::optional<keeper::GpuTicket> place_in_line_;
};

}  // namespace rota::actors
