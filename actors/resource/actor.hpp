#pragma once

#include <memory>

#include "core/resource/inventory.hpp"

namespace rota {

/// The resource actor has no I/O of its own: its machine is all of it.
inline std::unique_ptr<Machine> make_resource() { return std::make_unique<Inventory>(); }

}  // namespace rota
