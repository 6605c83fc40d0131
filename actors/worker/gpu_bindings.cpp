#include "actors/worker/gpu_bindings.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::actors {

std::vector<GpuDevice> GpuBindings::free_devices(keeper::PlaceInLine place) const {
  auto devices = devices_;
  std::erase_if(devices, [&](const GpuDevice& device) {
    const auto uses_it = [&](const auto& entry) { return entry.second.device.name == device.name; };
    return std::ranges::any_of(bound_, uses_it) || !locks_.is_free(device.lock, place);
  });
  return devices;
}

bool GpuBindings::lock_all(const std::map<std::string, Binding>& chosen,
                           keeper::PlaceInLine place) {
  const auto take = [&](const auto& entry) {
    return locks_.try_take(entry.second.device.lock, place);
  };
  if (std::ranges::all_of(chosen, take)) return true;
  // If two workers each kept some of the devices, they could wait for each other for ever.
  for (const auto& [slot, binding] : chosen) locks_.release(binding.device.lock);
  return false;
}

bool GpuBindings::bind(const Slots& slots, keeper::PlaceInLine place) {
  if (!are_bound(slots)) {
    auto devices = free_devices(place);
    std::map<std::string, Binding> chosen;
    for (const bool only_same_names : {true, false}) {
      for (const auto& slot : slots) {
        if (bound_.contains(slot) || chosen.contains(slot)) continue;
        if (devices.empty()) return false;
        const auto device =
            only_same_names ? std::ranges::find(devices, slot, &GpuDevice::name) : devices.begin();
        if (device == devices.end()) continue;
        chosen[slot].device = *device;
        devices.erase(device);
      }
    }
    if (!lock_all(chosen, place)) return false;
    bound_.merge(chosen);
  }
  for (const auto& slot : slots) ++existing(bound_, slot).users;
  return true;
}

void GpuBindings::unbind(const Slots& slots) {
  for (const auto& slot : slots) {
    auto& binding = existing(bound_, slot);
    ROTA_ASSERT(binding.users > 0);
    if (--binding.users > 0) continue;
    locks_.release(binding.device.lock);
    bound_.erase(slot);
  }
}

bool GpuBindings::are_bound(const Slots& slots) const {
  return std::ranges::all_of(slots, [&](const auto& slot) { return bound_.contains(slot); });
}

std::vector<GpuDevice> GpuBindings::devices_of(const Slots& slots) const {
  std::vector<GpuDevice> devices;
  devices.reserve(slots.size());
  for (const auto& slot : slots) devices.push_back(existing(bound_, slot).device);
  return devices;
}

void GpuBindings::wait_in_line(std::optional<keeper::PlaceInLine> place) {
  if (std::exchange(place_in_line_, place) == place) return;
  for (const auto& device : devices_) {
    locks_.leave_line(device.lock);
    if (place) locks_.join_line(device.lock, *place);
  }
}

bool GpuBindings::is_awaited() const {
  return std::ranges::any_of(
      bound_, [&](const auto& entry) { return locks_.is_awaited(entry.second.device.lock); });
}

}  // namespace rota::actors
