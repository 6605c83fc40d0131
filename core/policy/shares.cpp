#include "core/policy/shares.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

/// Returns the largest fraction of the worker that the request states.
double stated_share(const Request& request, const Resources& capacity) {
  double share = 0;
  const auto consider = [&](std::int64_t asked, std::int64_t all) {
    if (all > 0) share = std::max(share, static_cast<double>(asked) / static_cast<double>(all));
  };
  const auto& each = request.each;
  consider(each.cpus_milli, capacity.cpus_milli);
  consider(each.gpus_milli, capacity.gpus_milli);
  if (!request.guess_mem) consider(each.mem_bytes, capacity.mem_bytes);
  if (!request.guess_disk) consider(each.disk_bytes, capacity.disk_bytes);
  for (const auto& [name, count] : each.named) consider(count, capacity.count(name));
  return share;
}

/// Returns the most of one resource, up to `wanted`, that is free for as long as the task may run.
/// It is never less than the request has.
std::int64_t cut_to_fit(std::int64_t Resources::*kind, double wanted, const Request& request,
                        const WorkerView& worker, const Matcher& matcher) {
  const auto fits = [&](std::int64_t amount) {
    Resources need;
    need.*kind = amount;
    return matcher.plan_has_room(need, request.planned(), worker);
  };
  auto least = request.each.*kind;
  auto most = std::min(static_cast<std::int64_t>(wanted), worker.resources.free().*kind);
  if (most <= least || fits(most)) return std::max(least, most);
  while (most - least > 1) {
    const auto middle = least + (most - least) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle;
    }
  }
  return least;
}

}  // namespace

Footprint share_on(const Slot& slot, const Request& request, const Timeline& timeline,
                   const InputLocations& locations, std::int64_t disk_share_milli) {
  std::optional<Resources> granted;
  for (const auto id : slot.workers) {
    const auto& worker = timeline.workers().at(id);
    const auto& capacity = worker.capacity;
    const auto share = stated_share(request, capacity);
    auto here = request.each;
    if (request.guess_mem) {
      here.mem_bytes =
          cut_to_fit(&Resources::mem_bytes, share * static_cast<double>(capacity.mem_bytes),
                     request, worker, timeline.matcher());
    }
    if (request.guess_disk) {
      const auto base = static_cast<double>(capacity.disk_bytes - locations.cache_bytes(id));
      here.disk_bytes = cut_to_fit(&Resources::disk_bytes,
                                   share * base * static_cast<double>(disk_share_milli) / whole,
                                   request, worker, timeline.matcher());
    }
    granted = granted ? least_of(*granted, here) : here;
  }
  return Footprint::of(granted.value_or(request.each));
}

}  // namespace rota::policy
