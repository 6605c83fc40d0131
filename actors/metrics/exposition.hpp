#pragma once

#include "actors/metrics/snapshot.hpp"

namespace rota::actors {

/// Returns a tree's metrics as Prometheus text. Dashboards rely on the names, so none may change.
std::string exposition_of(const TreeSnapshot& tree);

}  // namespace rota::actors
