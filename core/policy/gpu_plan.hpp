#pragma once

#include <map>
#include <optional>

#include "core/model/free_resources.hpp"
#include "core/model/ids.hpp"

namespace rota::policy {

/// Plans how one worker's GPUs are shared over time. Their sum is not enough for that: half of each
/// of two devices holds no whole GPU.
///
/// Fractions are packed into *bins* the size of one GPU. A bin takes up a device for as long as it
/// holds any fraction, and is bound to a real device only while a task runs in it. Whole GPUs are
/// only counted, since any idle device will do.
class GpuPlan {
 public:
  explicit GpuPlan(const Resources& capacity) : devices_(capacity.gpus_milli / whole) {}

  /// Books a task that runs on those devices, or takes that back when `sign` is -1.
  void run(const DeviceIds& devices, std::int64_t milli, TimePoint now, TimePoint until,
           std::int64_t sign);
  /// Does the same for the reservation that has that serial number.
  void reserve(std::uint32_t serial, std::int64_t milli, TimePoint from, TimePoint to,
               std::int64_t sign);

  /// Returns the first time from `from` on at which the amount finds its devices for `length`, or
  /// `never` if that is after `latest`. The caller must check that the sum is free.
  TimePoint earliest(std::int64_t milli, TimePoint from, Duration length,
                     TimePoint latest = never) const {
    return milli == 0 || fractions_ == 0 ? from : search(milli, from, length, latest);
  }
  bool fits(std::int64_t milli, TimePoint from, Duration length) const {
    return earliest(milli, from, length, from) == from;
  }
  /// Returns whether the amount finds its devices once every task with a limit has ended.
  bool fits_in_the_end(std::int64_t milli) const {
    return fits(milli, steps_.rbegin()->first + Duration{1}, Duration{1});
  }
  /// Moves the fraction among `picked` to the fullest device on which it delays no reservation, if
  /// it would delay one where it is.
  void spare_reservations(DeviceIds& picked, const Devices& gpus, std::int64_t milli, TimePoint now,
                          TimePoint until) const;

 private:
  using Bin = std::size_t;
  /// A step lasts from its time in `steps_` until the next one.
  struct Step {
    std::int64_t taken = 0;          ///< Whole GPUs and bins take up so many devices.
    std::vector<std::int64_t> bins;  ///< Each bin holds so many thousandths. The last is not 0.

    std::int64_t in(Bin bin) const { return bin < bins.size() ? bins[bin] : 0; }
    bool operator==(const Step&) const = default;
  };
  using Steps = std::map<TimePoint, Step>;
  /// This binds a real device to a bin while tasks run in that bin.
  struct DeviceBinding {
    Bin bin = 0;
    std::int64_t tasks = 0;
  };

  bool has_room(const Step& step, Bin bin, std::int64_t milli) const;
  TimePoint search(std::int64_t milli, TimePoint from, Duration length, TimePoint latest) const;
  /// Returns the most that the bin holds in that time, or nothing if the amount does not fit beside
  /// it.
  std::optional<std::int64_t> peak_beside(Bin bin, std::int64_t milli, TimePoint from,
                                          TimePoint to) const;
  /// Returns the fullest bin in which the amount fits. An idle bin is one in which no task runs.
  std::optional<Bin> best_bin(std::int64_t milli, TimePoint from, TimePoint to,
                              bool must_be_idle) const;
  void book(Bin bin, std::int64_t milli, TimePoint from, TimePoint to, std::int64_t sign);
  /// Returns the step that begins at that time, which it makes if there is none.
  Steps::iterator split_at(TimePoint time);

  std::int64_t devices_;
  Steps steps_{{TimePoint::min(), {}}};
  std::map<std::uint32_t, DeviceBinding> bindings_;  ///< The key is the device.
  std::map<std::uint32_t, Bin> bins_by_serial_;
  std::int64_t fractions_ = 0;  ///< So many fractions are booked.
  Bin first_unused_bin_ = 0;    ///< No bin from this one on holds anything.
};

}  // namespace rota::policy
