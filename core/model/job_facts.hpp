#pragma once

#include <memory>
#include <string>

#include "core/model/fields.hpp"

namespace rota::inline model {

/// Holds what a policy knows of a job beside its request and priority. It never changes.
struct JobFacts {
  std::string name;
  std::string category;
  std::string group;
  bool preemptible = false;

  bool operator==(const JobFacts&) const = default;
  ROTA_FIELDS(name, category, group, preemptible)
};

/// Jobs with equal facts often share them. Only a lease, and a request for one, has none.
using SharedFacts = std::shared_ptr<const JobFacts>;

}  // namespace rota::inline model
