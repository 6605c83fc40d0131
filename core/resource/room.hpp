#pragma once

#include "core/model/attempt.hpp"
#include "core/model/free_resources.hpp"
#include "core/model/worker_info.hpp"

namespace rota::resource {

/// The room on one worker: which amounts are free, and which fraction of each GPU and each core.
/// Invariant: what is free is the capacity less all that has been taken and not given back. It can
/// be negative, because a task that already runs is counted whether it fits or not.
class Room {
 public:
  /// Cores have ids only if the worker can pin tasks to them.
  /// `allocatable` takes the place of the capacity that the worker declares.
  Room(const Resources& allocatable, const WorkerInfo& worker);

  const Resources& capacity() const { return capacity_; }
  const Resources& free() const { return amounts_.free(); }
  Resources allocated() const;
  /// Returns the same worker with nothing taken.
  Room when_idle() const;

  /// Returns the GPUs that `need` would get, or nothing if it does not fit.
  std::optional<DeviceIds> fit(const Resources& need) const { return amounts_.fit(need); }
  bool can_take(const Resources& need, const DeviceIds& gpus) const {
    return amounts_.can_take(need, gpus);
  }
  /// Picks GPUs for the amount, and keeps the `present` ones as far as it reaches. Returns nothing
  /// if that is impossible.
  std::optional<DeviceIds> pick_gpus(std::int64_t amount_milli, const DeviceIds& present) const {
    return amounts_.gpus().pick_after(present, amount_milli);
  }
  /// Picks the cores to pin a task to, and keeps it on its `present` ones as far as they reach.
  /// Returns none if the task is not to be pinned, or if fractions of other tasks leave too few
  /// cores whole. The task then runs unpinned.
  DeviceIds pick_cores(const Request& request, const DeviceIds& present = {}) const;
  /// Returns whether the cores that the part is pinned to, if any, have room for it.
  bool has_cores_for(const Attempt& attempt, const Part& part) const;

  /// Returns the share of the memory that goes with those CPUs, as far as it is free.
  std::int64_t share_of_memory(std::int64_t cpus_milli) const;
  // These two return the devices among `ids` of which any part is taken.
  DeviceIds used_gpus(const DeviceIds& ids) const { return amounts_.gpus().used_among(ids); }
  DeviceIds used_cores(const DeviceIds& ids) const { return cores_.used_among(ids); }
  const Devices& gpus() const { return amounts_.gpus(); }
  /// Returns up to `count` cores that no task is pinned to.
  DeviceIds free_cores(std::int64_t count) const;

  /// Takes what the part holds, or gives it back when `sign` is -1.
  void book(const Attempt& attempt, const Part& part, std::int64_t sign);
  /// Does the same for amounts that lie on no device.
  void keep(const Resources& amounts, std::int64_t sign);
  /// Changes the memory of the capacity. Less memory can leave the worker overdrawn.
  void set_memory(std::int64_t bytes);

  bool operator==(const Room& other) const;

 private:
  Resources capacity_;
  FreeResources amounts_;
  Devices cores_;
  DeviceIds slice_gpus_;
  Devices idle_cores_ = cores_;
};

}  // namespace rota::resource
