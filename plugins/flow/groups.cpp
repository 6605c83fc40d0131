#include "groups.hpp"

#include <map>

namespace rota::plugin {

std::vector<Group> group_items(const std::vector<Item*>& items, double tolerance) {
  // Amounts in one band differ by less than the tolerance.
  const auto band = [width = std::log1p(tolerance)](double amount) {
    return width > 0 && amount > 0 ? std::floor(std::log(amount) / width) + 1 : amount;
  };
  std::vector<Group> groups;
  std::map<std::tuple<std::uint64_t, double, Size>, std::size_t> places;
  for (auto* item : items) {
    auto bands = item->size;
    for (const auto kind : {Size::cpus, Size::mem, Size::disk}) bands[kind] = band(bands[kind]);
    const auto limit = band(static_cast<double>(item->info.limit.count()));
    const auto [place, is_new] =
        places.try_emplace({item->info.rules, limit, bands}, groups.size());
    auto& group = is_new ? groups.emplace_back() : groups[place->second];
    group.items.push_back(item);
    group.tasks += item->tasks;
    group.size.add(item->size, static_cast<double>(item->tasks));
  }
  for (auto& group : groups) {
    for (auto& amount : group.size) amount /= static_cast<double>(group.tasks);
  }
  return groups;
}

Cells::Cells(const Pass& pass, const Sizer& sizer, const std::vector<Worker>& workers,
             const std::string& topology) {
  std::map<std::tuple<std::uint64_t, std::string_view, Size>, std::size_t> places;
  for (const auto& worker : describe_free(pass, workers)) {
    const auto free = sizer.of(worker.free);
    auto [place, is_new] = places.try_emplace({worker.kind, pass.label(worker.id, topology), free});
    if (is_new || all[place->second].workers.size() == most_members) {
      place->second = all.size();
      const auto capacity = sizer.of(worker.capacity);
      all.push_back({.capacity = capacity, .used = Size{capacity}.add(free, -1)});
    }
    auto& members = all[place->second].workers;
    seats[worker.id] = {.cell = place->second, .member = members.size()};
    members.push_back(worker.id);
  }
}

}  // namespace rota::plugin
