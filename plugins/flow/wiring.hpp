// Chooses the cells and workers to which each group gets an arc. A group gets only a sample of
// those on which it fits, in proportion to its tasks.
#pragma once

#include "groups.hpp"

namespace rota::plugin {

/// A route leads from a group to a whole cell, or to one member of it. The group's first job fits
/// on every worker that the route reaches.
struct Route {
  std::size_t group = 0;
  std::size_t cell = 0;
  std::optional<std::size_t> member;
  int preference = 0;
};

struct Wiring {
  std::vector<Route> routes;  ///< They are sorted by group.
  std::size_t groups = 0;     ///< Only the first so many groups are wired, if the arcs ran out.
  bool is_sample = false;     ///< Some group could go elsewhere too.
};

/// Each group reaches `width` workers for each of its tasks, where it can. The graph of this wiring
/// can be built with `most_arcs`.
Wiring wire(Pass& pass, const std::vector<Group>& groups, const Cells& cells, std::int64_t width,
            std::size_t most_arcs);

/// A graph has at most this many arcs for the waiting of one group.
inline constexpr std::size_t most_waiting_arcs = 128;

}  // namespace rota::plugin
