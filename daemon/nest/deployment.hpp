// Compares a wanted tree of instances with the one that runs, and lists the steps between them.
#pragma once

#include <functional>

#include "cli/output/json.hpp"
#include "client/client.hpp"
#include "daemon/nest/wanted_tree.hpp"

namespace rota::daemon {

struct DeployStep {
  cli::DeployRow row;  ///< This describes the step to the user.
  std::function<void()> take;
};

/// Returns the steps in the order in which they must be taken, and changes nothing itself. With
/// `prunes`, they also cancel the children that the wanted tree lacks.
std::vector<DeployStep> plan_deployment(const WantedInstance& wanted,
                                        const client::Destination& top, bool prunes);

}  // namespace rota::daemon
