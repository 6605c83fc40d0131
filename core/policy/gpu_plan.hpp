#pragma once

#include <map>
#include <optional>

#include "core/model/ids.hpp"
#include "core/model/ledger.hpp"

namespace rota::policy {

/// How one worker's GPUs are shared over time. Their sum is not enough for that: half of each of
/// two devices holds no whole GPU.
///
/// Fractions lie in *lanes*. A lane takes up a device for as long as it holds any, and is tied to a
/// real one only while a task runs in it. Whole GPUs are only counted, since any idle one will do.
class GpuPlan {
 public:
  explicit GpuPlan(const Resources& capacity) : devices_(capacity.gpus_milli / whole) {}

  /// Books a task that runs on those devices, or takes that back when `sign` is -1.
  void run(const DeviceIds& devices, std::int64_t milli, TimePoint now, TimePoint until,
           std::int64_t sign);
  /// The same for a reservation, which has that serial number.
  void reserve(std::uint32_t serial, std::int64_t milli, TimePoint from, TimePoint to,
               std::int64_t sign);

  /// For an amount whose sum is free: the first time from `from` on at which it lies on few enough
  /// devices for `length`, or `never`. The search gives up past `latest`.
  TimePoint earliest(std::int64_t milli, TimePoint from, Duration length,
                     TimePoint latest = never) const {
    return milli == 0 || fractions_ == 0 ? from : search(milli, from, length, latest);
  }
  bool fits(std::int64_t milli, TimePoint from, Duration length) const {
    return earliest(milli, from, length, from) == from;
  }
  /// Whether that is so once every task with a limit has ended.
  bool fits_in_the_end(std::int64_t milli) const {
    return fits(milli, steps_.rbegin()->first + Duration{1}, Duration{1});
  }
  /// Moves the fraction among `picked` to the fullest device on which it delays no reservation, if
  /// it would delay one where it is.
  void spare_reservations(DeviceIds& picked, const Devices& gpus, std::int64_t milli, TimePoint now,
                          TimePoint until) const;

 private:
  using Lane = std::size_t;
  struct Step {
    std::int64_t taken = 0;           ///< Devices, by whole GPUs and by lanes.
    std::vector<std::int64_t> lanes;  ///< Thousandths in each. The last is never 0.

    std::int64_t in(Lane lane) const { return lane < lanes.size() ? lanes[lane] : 0; }
    bool operator==(const Step&) const = default;
  };
  using Steps = std::map<TimePoint, Step>;
  struct DeviceBinding {
    Lane lane = 0;
    std::int64_t tasks = 0;
  };

  bool has_room(const Step& step, Lane lane, std::int64_t milli) const;
  TimePoint search(std::int64_t milli, TimePoint from, Duration length, TimePoint latest) const;
  /// The most that the lane holds in that time, or nothing if the amount does not fit beside it.
  std::optional<std::int64_t> peak_beside(Lane lane, std::int64_t milli, TimePoint from,
                                          TimePoint to) const;
  /// The fullest in which it fits. With `is_idle`, only one in which no task runs.
  std::optional<Lane> best_lane(std::int64_t milli, TimePoint from, TimePoint to,
                                bool is_idle) const;
  void book(Lane lane, std::int64_t milli, TimePoint from, TimePoint to, std::int64_t sign);
  Steps::iterator split_at(TimePoint time);

  std::int64_t devices_;
  Steps steps_{{TimePoint::min(), {}}};
  std::map<std::uint32_t, DeviceBinding> tethers_;  ///< By device.
  std::map<std::uint32_t, Lane> reserved_;          ///< By serial number.
  std::int64_t fractions_ = 0;                      ///< How many are booked.
  Lane unused_lane_ = 0;                            ///< None from this one on holds anything.
};

}  // namespace rota::policy
