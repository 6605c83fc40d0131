#pragma once

#include <optional>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// Tracks the thousandths that are in use on each of a worker's cores or GPUs. A fraction lies on
/// one device, and a whole device is never shared.
class Devices {
 public:
  explicit Devices(std::size_t count = 0) : used_milli_(count) {}
  /// Returns the devices of a slice. Those that it does not have count as fully used.
  static Devices only(const DeviceIds& ids);

  /// Returns the devices that would hold `amount_milli`, or nothing if it does not fit.
  std::optional<DeviceIds> pick(std::int64_t amount_milli) const;
  /// Does the same as `pick`, but keeps the devices `ids` in their places, as far as the amount
  /// reaches.
  std::optional<DeviceIds> pick_after(DeviceIds ids, std::int64_t amount_milli) const;
  bool can_take(const DeviceIds& ids, std::int64_t amount_milli) const;
  DeviceIds used_among(DeviceIds ids) const;
  const std::vector<std::int64_t>& used_milli() const { return used_milli_; }
  /// Takes the amount from the devices, or gives it back when `sign` is -1.
  void take(const DeviceIds& ids, std::int64_t amount_milli, std::int64_t sign);

 private:
  std::vector<std::int64_t> used_milli_;
};

/// Tracks what is free on one worker at this moment.
class FreeResources {
 public:
  FreeResources() = default;
  /// A slice lists its GPUs in `gpus`. Without that list, the ids count from 0.
  explicit FreeResources(const Resources& capacity, const DeviceIds& gpus = {})
      : free_(capacity),
        gpus_(gpus.empty() ? Devices{static_cast<std::size_t>(capacity.gpus_milli / whole)}
                           : Devices::only(gpus)) {}

  const Resources& free() const { return free_; }
  const Devices& gpus() const { return gpus_; }
  /// Returns the GPUs that `need` would get, which may be none. Returns nothing if it does not fit.
  std::optional<DeviceIds> fit(const Resources& need) const;
  bool can_take(const Resources& need, const DeviceIds& gpus) const;
  void take(const Resources& need, const DeviceIds& gpus);
  void give_back(const Resources& need, const DeviceIds& gpus);
  /// Changes the worker's memory. A negative amount can leave less than nothing free.
  void add_memory(std::int64_t bytes) { free_.mem_bytes += bytes; }

 private:
  Resources free_;
  Devices gpus_;
};

}  // namespace rota::inline model
