#include "client/resize.hpp"

#include <algorithm>

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::client {

bool is_settled(const ChildRow& child) {
  if (!child.held) return true;
  auto held = *child.held;
  if (child.request.each.mem_bytes == 0) held.each.mem_bytes = 0;
  return child.resize_state == ResizeState::steady && held.holds(child.request) &&
         child.request.holds(held);
}

Resizing::Resizing(Client& parent, JobId child, std::string path, const Request& size,
                   const Warn& warn)
    : parent_(parent), child_(child), path_(std::move(path)) {
  const auto done = parent.ask(Resize{.child = child, .each = size.each, .nodes = size.nodes});
  for (const auto& warning : done.warnings) warn(warning);
}

ChildRow Resizing::await_answer() {
  constexpr Duration patience = std::chrono::seconds{5};
  ChildRow child;
  os::wait_until(
      [&] {
        child = read_child();
        return is_settled(child) || child.resize_state == ResizeState::draining;
      },
      patience);
  return child;
}

ChildRow Resizing::await_settled() {
  ChildRow child;
  os::wait_until([&] {
    child = read_child();
    return is_settled(child);
  });
  return child;
}

ChildRow Resizing::read_child() {
  const auto children = parent_.ask(ListChildren{}).rows;
  const auto found = std::ranges::find(children, child_, &ChildRow::job);
  if (found == children.end() || found->has_ended) throw Error(path_ + " has ended");
  return *found;
}

std::vector<ChildRow> children_in_the_way(Client& instance, const Request& size) {
  Resources room;
  room.add(size.each, size.nodes);
  std::vector<ChildRow> in_the_way;
  for (auto& child : instance.ask(ListChildren{}).rows) {
    if (!child.held) continue;
    room.add(child.request.each, -std::int64_t{child.request.nodes});
    if (size.each.mem_bytes == 0) room.mem_bytes = 0;
    if (!ChildSize{size}.holds(child.request) || !room.covers({}))
      in_the_way.push_back(std::move(child));
  }
  return in_the_way;
}

}  // namespace rota::client
