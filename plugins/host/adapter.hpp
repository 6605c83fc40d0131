#pragma once

#include <memory>
#include <rota/plugin.hpp>

#include "core/policy/planner.hpp"

namespace rota::plugin_host {

/// Wraps a plugin's policy as a strategy of the core. In each pass, the policy sees the core's
/// planner through the public interface `plugin::Pass`.
std::unique_ptr<policy::Strategy> adapt(std::unique_ptr<plugin::Policy> policy,
                                        const plugin::Description& description = {});

}  // namespace rota::plugin_host
