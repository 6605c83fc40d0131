#include "core/model/free_resources.hpp"

#include <algorithm>
#include <functional>

namespace rota::inline model {
namespace {

std::size_t devices_for(std::int64_t amount_milli) {
  return static_cast<std::size_t>((amount_milli + whole - 1) / whole);
}

/// Returns how much of the amount lies on the nth device. Every device but the last is taken whole.
std::int64_t share(std::size_t nth, std::int64_t amount_milli) {
  return std::min(whole, amount_milli - static_cast<std::int64_t>(nth) * whole);
}

}  // namespace

Devices Devices::only(const DeviceIds& ids) {
  Devices devices;
  if (!ids.empty()) devices.used_milli_.resize(std::ranges::max(ids) + std::size_t{1}, whole);
  for (const auto id : ids) devices.used_milli_[id] = 0;
  return devices;
}

std::optional<DeviceIds> Devices::pick(std::int64_t amount_milli) const {
  DeviceIds ids;
  const auto wholes = static_cast<std::size_t>(amount_milli / whole);
  const auto fraction = amount_milli % whole;
  std::optional<std::uint32_t> fullest;  // Packing fractions tightly keeps devices whole.
  for (std::uint32_t id = 0; id < used_milli_.size(); ++id) {
    const auto used = used_milli_[id];
    if (used == 0 && ids.size() < wholes) {
      ids.push_back(id);
    } else if (fraction > 0 && used + fraction <= whole &&
               (!fullest || used > used_milli_[*fullest])) {
      fullest = id;
    }
  }
  if (fullest) ids.push_back(*fullest);
  if (ids.size() != devices_for(amount_milli)) return std::nullopt;
  return ids;
}

std::optional<DeviceIds> Devices::pick_after(DeviceIds ids, std::int64_t amount_milli) const {
  ids.resize(std::min(ids.size(), devices_for(amount_milli)));
  const auto kept_milli = std::min(amount_milli, std::ssize(ids) * whole);
  if (!can_take(ids, kept_milli)) return std::nullopt;
  auto rest = *this;
  rest.take(ids, kept_milli, 1);
  const auto more = rest.pick(amount_milli - kept_milli);
  if (!more) return std::nullopt;
  ids.insert(ids.end(), more->begin(), more->end());
  return ids;
}

bool Devices::can_take(const DeviceIds& ids, std::int64_t amount_milli) const {
  if (ids.size() != devices_for(amount_milli)) return false;
  for (std::size_t nth = 0; nth < ids.size(); ++nth) {
    if (ids[nth] >= used_milli_.size() || std::ranges::count(ids, ids[nth]) > 1 ||
        used_milli_[ids[nth]] + share(nth, amount_milli) > whole) {
      return false;
    }
  }
  return true;
}

DeviceIds Devices::used_among(DeviceIds ids) const {
  std::erase_if(ids,
                [&](std::uint32_t id) { return id >= used_milli_.size() || used_milli_[id] == 0; });
  return ids;
}

void Devices::take(const DeviceIds& ids, std::int64_t amount_milli, std::int64_t sign) {
  for (std::size_t nth = 0; nth < ids.size(); ++nth) {
    if (ids[nth] < used_milli_.size()) used_milli_[ids[nth]] += sign * share(nth, amount_milli);
  }
}

std::optional<DeviceIds> FreeResources::fit(const Resources& need) const {
  if (!free_.suffices(need)) return std::nullopt;
  if (need.gpus_milli == 0) return DeviceIds{};
  return gpus_.pick(need.gpus_milli);
}

bool FreeResources::can_take(const Resources& need, const DeviceIds& gpus) const {
  return free_.suffices(need) && gpus_.can_take(gpus, need.gpus_milli);
}

void FreeResources::take(const Resources& need, const DeviceIds& gpus) {
  free_.add(need, -1);
  gpus_.take(gpus, need.gpus_milli, 1);
}

void FreeResources::give_back(const Resources& need, const DeviceIds& gpus) {
  free_.add(need, 1);
  gpus_.take(gpus, need.gpus_milli, -1);
}

}  // namespace rota::inline model
