// Holds resources as plain vectors, for weighing choices. Only the pass says whether a task fits.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <rota/plugin.hpp>

namespace rota::plugin {

/// A size has CPUs and GPUs in thousandths, memory and disk in bytes, and the first few named
/// counts.
struct Size : std::array<double, 8> {
  static constexpr std::size_t cpus = 0;
  static constexpr std::size_t mem = 1;
  static constexpr std::size_t gpus = 2;
  static constexpr std::size_t disk = 3;
  static constexpr std::size_t counts = 4;
  static constexpr std::size_t kinds = 8;

  Size() : array{} {}

  Size& add(const Size& other, double times) {
    for (std::size_t kind = 0; kind < kinds; ++kind) (*this)[kind] += times * other[kind];
    return *this;
  }
  double dot(const Size& other) const {
    double sum = 0;
    for (std::size_t kind = 0; kind < kinds; ++kind) sum += (*this)[kind] * other[kind];
    return sum;
  }
  bool covers(const Size& need) const {
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      if ((*this)[kind] < need[kind]) return false;
    }
    return true;
  }
  /// Returns the largest fraction that this size takes of any resource which the room has.
  double share_of(const Size& room) const {
    double most = 0;
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      if (room[kind] > 0) most = std::max(most, (*this)[kind] / room[kind]);
    }
    return most;
  }
  /// Returns how many tasks of this size fit in the room.
  std::int64_t times_in(const Size& room) const {
    constexpr double rounding = 1e-9;
    return room.covers(*this) ? static_cast<std::int64_t>(1 / share_of(room) + rounding) : 0;
  }
};

/// Gives each named count that a job asks for a place in a `Size`, while there are places.
class Sizer {
 public:
  Size of(const JobInfo& job) {
    for (const auto& [name, count] : job.counts) {
      if (names_.size() < Size::kinds - Size::counts && std::ranges::count(names_, name) == 0)
        names_.push_back(name);
    }
    return of(Amounts{.cpus_milli = job.cpus_milli,
                      .mem_bytes = job.mem_bytes,
                      .gpus_milli = job.gpus_milli,
                      .disk_bytes = job.disk_bytes,
                      .counts = job.counts});
  }
  /// Returns how many counts have got a place.
  std::size_t counts() const { return names_.size(); }
  Size of(const Amounts& amounts) const {
    const auto plain = [](std::int64_t amount) {
      return static_cast<double>(std::max<std::int64_t>(amount, 0));
    };
    Size size;
    size[Size::cpus] = plain(amounts.cpus_milli);
    size[Size::mem] = plain(amounts.mem_bytes);
    size[Size::gpus] = plain(amounts.gpus_milli);
    size[Size::disk] = plain(amounts.disk_bytes);
    for (const auto& [name, count] : amounts.counts) {
      const auto place = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
      if (place < names_.size()) size[Size::counts + place] = plain(count);
    }
    return size;
  }

 private:
  std::vector<std::string> names_;
};

/// Works out *dominant shares*: the largest fraction that a size takes of any of the cluster's
/// resources.
class Shares {
 public:
  /// Returns what a task takes on all its nodes together.
  Size size_of(const JobInfo& job) { return Size{}.add(sizer_.of(job), job.nodes); }
  double share_of(const Pass& pass, const Size& size) {
    // A count has a place in a size only from the time when a job asks for it.
    if (const std::pair state{pass.workers_revision(), sizer_.counts()}; state_ != state) {
      state_ = state;
      capacity_ = sizer_.of(pass.capacity());
    }
    return size.share_of(capacity_);
  }
  Sizer& sizer() { return sizer_; }

 private:
  Sizer sizer_;
  Size capacity_;
  std::optional<std::pair<std::uint64_t, std::size_t>> state_;
};

inline double seconds_in(Duration length) { return std::chrono::duration<double>{length}.count(); }
/// The result is at most about 3,000 years, so that adding it to a time cannot overflow.
inline Duration duration_of(double seconds) {
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>{std::min(seconds, 1e11)});
}

}  // namespace rota::plugin
