#pragma once

#include <memory>
#include <rota/plugin.hpp>

#include "core/policy/planner.hpp"

namespace rota::plugin_host {

/// Gives a plugin's policy the core's planner, behind the public interface.
std::unique_ptr<policy::Strategy> adapt(std::unique_ptr<plugin::Policy> policy);

}  // namespace rota::plugin_host
