#include "core/policy/contenders.hpp"

#include <algorithm>

namespace rota::policy {

TimePoint Contender::earliest(const Request& request, const Neighbours& neighbours, TimePoint from,
                              TimePoint by) const {
  by = std::min(by, latest);
  const Need need{*capacity, request.each};
  // The amounts, the GPUs and the neighbours each put the time off, until all three accept it.
  for (;;) {
    const auto room = profile->earliest(from, request.planned(), need, by);
    if (room == never) return never;
    from = gpus->earliest(request.each.gpus_milli, room, request.planned(), by);
    if (request.rules && from != never)
      from = neighbours.earliest(*request.rules, *labels, from, request.planned());
    if (from > by || from == never) return never;
    if (from == room) return from;
  }
}

TimePoint earliest_together(std::vector<Contender>& contenders, const Request& request,
                            const Neighbours& neighbours, TimePoint from) {
  const auto nodes = request.nodes;
  if (contenders.size() < nodes) return never;
  if (nodes == 1) {
    auto best = never;
    for (auto& one : contenders) {
      one.start = one.earliest(request, neighbours, from, best);
      best = std::min(best, one.start);
    }
    return best;
  }
  // No job on N workers starts before the Nth earliest of them, so move there until N agree.
  for (std::vector<TimePoint> times; from != never; times.clear()) {
    for (auto& one : contenders) {
      if (one.start < from) one.start = one.earliest(request, neighbours, from);
      times.push_back(one.start);
    }
    std::ranges::nth_element(times, times.begin() + nodes - 1);
    from = times[nodes - 1];
    if (std::ranges::count(times, from) >= nodes) break;
  }
  return from;
}

}  // namespace rota::policy
