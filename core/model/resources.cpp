#include "core/model/resources.hpp"

#include <algorithm>

namespace rota {

std::int64_t Resources::count(std::string_view name) const {
  for (const auto& [key, amount] : named) {
    if (key == name) return amount;
  }
  return 0;
}

void Resources::set_count(std::string_view name, std::int64_t amount) {
  auto place = std::ranges::find_if(named, [&](const auto& entry) { return entry.first >= name; });
  if (place == named.end() || place->first != name) place = named.emplace(place, name, 0);
  place->second = amount;
}

void Resources::add(const Resources& other, std::int64_t sign) {
  cpus_milli += sign * other.cpus_milli;
  mem_bytes += sign * other.mem_bytes;
  gpus_milli += sign * other.gpus_milli;
  disk_bytes += sign * other.disk_bytes;
  for (const auto& [name, amount] : other.named) set_count(name, count(name) + sign * amount);
}

bool Resources::covers(const Resources& need) const {
  return cpus_milli >= need.cpus_milli && mem_bytes >= need.mem_bytes &&
         gpus_milli >= need.gpus_milli && disk_bytes >= need.disk_bytes &&
         std::ranges::all_of(need.named,
                             [&](const auto& entry) { return count(entry.first) >= entry.second; });
}

}  // namespace rota
