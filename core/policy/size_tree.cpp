#include "core/policy/size_tree.hpp"

#include <algorithm>

namespace rota::policy {
namespace {

void set_size(Request& request, const JobSize& size) {
  request.limit = size.planned == endless ? endless : size.planned - request.grace;
  request.each.mem_bytes = size.mem_bytes;
  request.each.disk_bytes = size.disk_bytes;
}

}  // namespace

void SizeTree::find_least(Node node) const {
  const auto& [key, entry] = **node;
  const auto lesser = [](auto one, auto other) { return std::min(one, other); };
  const auto& summary = node.get_metadata();
  summary.least = entry.own;
  summary.first = &key;
  if (const auto left = node.get_l_child(); !is_end(left)) {
    summary.least.widen(least_in(left), lesser);
    summary.first = &first_in(left);
  }
  if (const auto right = node.get_r_child(); !is_end(right))
    summary.least.widen(least_in(right), lesser);
  summary.knows_least = true;
}

const Bound& SizeTree::most_in(Node node) const {
  const auto& summary = node.get_metadata();
  if (std::exchange(summary.knows_most, true)) return summary.most;
  summary.most = (*node)->second.own;
  for (const auto child : {node.get_l_child(), node.get_r_child()}) {
    if (!is_end(child))
      summary.most.widen(most_in(child), [](auto one, auto other) { return std::max(one, other); });
  }
  return summary.most;
}

Shape& SizeTree::make_up(const JobSize& size) {
  const auto& model = any_shape();
  if (!made_up_) {
    const Shape like{.request = model.request,
                     .avoids_failing_workers = model.avoids_failing_workers,
                     .excludable = model.excludable};
    made_up_ = std::make_unique<MadeUp>(MadeUp{like, like});
  }
  auto& [floor, other] = *made_up_;
  const auto& least = least_in(root()).size;
  if (const auto before = JobSize::of(floor.request); before != least) {
    // Where a shape had no room, a larger one has none either.
    floor.memo.lasting_room_at = 0;
    if (!before.is_within(least)) floor.memo = {};
    set_size(floor.request, least);
  }
  if (floor.shortlist != model.shortlist) {
    floor.shortlist = other.shortlist = model.shortlist;
    floor.memo.scanned_at = 0;
  }
  if (size == least) return floor;
  set_size(other.request, size);
  other.memo = floor.memo;
  other.memo.lasting_room_at = 0;
  return other;
}

}  // namespace rota::policy
