#pragma once

#include "actors/metrics/snapshot.hpp"

namespace rota::actors {

/// A tree's metrics as Prometheus text. Dashboards rely on the names, so none is ever changed.
std::string exposition_of(const TreeSnapshot& tree);

}  // namespace rota::actors
