#pragma once

#include "actors/metrics/snapshot.hpp"

namespace rota {

/// An instance's metrics as Prometheus text. Dashboards rely on the names, so none is ever changed.
std::string exposition_of(const Snapshot& snapshot);

}  // namespace rota
