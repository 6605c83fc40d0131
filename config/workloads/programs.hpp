#pragma once

#include <map>

#include "core/sim/workload.hpp"

namespace rota::config {

/// Lets the jobs of a workload that have one name and category share one description.
class Programs {
 public:
  Shared<sim::Workload::Program> share(const std::string& name, const Words& command = {}) {
    auto& known = by_category_[{name, usual_category(name, command)}];
    if (!known) known = model::share(sim::Workload::Program{name, command});
    return known;
  }

 private:
  std::map<std::pair<std::string, std::string>, Shared<sim::Workload::Program>> by_category_;
};

}  // namespace rota::config
