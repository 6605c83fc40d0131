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

struct DeployPlan {
  std::vector<DeployStep> steps;  ///< These must be taken in this order.
  std::vector<std::string> warnings;
  /// A step resumes a queue, and what lies below that child can be compared only afterwards.
  bool is_partial = false;
};

/// Changes nothing itself. With `prunes`, the steps also cancel the children that the wanted tree
/// lacks. Throws `InputError` if the workers could not honour the shares.
DeployPlan plan_deployment(const WantedInstance& wanted, const client::Destination& top,
                           bool prunes);

}  // namespace rota::daemon
